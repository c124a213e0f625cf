/* Follows the progress bars of a live stream: which of their records get a line, and what the status line shows. */
#ifndef DEVLOG_RENDER_BARS_H
#define DEVLOG_RENDER_BARS_H

#include "render/message.h"
#include "render/text.h"

#define BARS_MAX 256U /* Beyond this many, the bar that moved longest ago is dropped. */

struct bar {
    const struct site *site; /* This is only compared and never read, as its ring may be closed. */
    char label[128];
    struct bar_reading now;
    int64_t now_ns;
    uint64_t first_done; /* The count and time of this round's first reading, which give the rate. */
    int64_t first_ns;
    unsigned printed_percent;
    int64_t printed_ns; /* The time of the bar's last printed line, or 0. */
    bool drawn;         /* The bar belongs on the status line. */
};

/* A zeroed struct bars is empty. It belongs to one thread. */
struct bars {
    size_t count;
    bool changed; /* The status line is out of date. */
    struct bar of[BARS_MAX];
};

/* Takes note of a progress entry, and says whether it should be printed as a line. If bars are being drawn,
 * only the end of a round is. */
bool bars_note(struct bars *bars, const struct entry *entry, const struct text_style *style, bool drawing);

/* Adds the moving bars side by side, in `width` columns at most. It adds nothing if there are none. */
void bars_add_status(struct bars *bars, struct buffer *buffer, unsigned width);

#endif
