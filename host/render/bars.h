/* Follows the progress bars of a live stream: which of their records get a line, and what the status line shows. */
#ifndef DEVLOG_RENDER_BARS_H
#define DEVLOG_RENDER_BARS_H

#include "render/message.h"
#include "render/text.h"

#define BARS_MAX 256U /* With more, the one that moved longest ago is forgotten. */

struct bar {
    const struct site *site; /* Only compared, as its ring may be gone. */
    char label[128];
    struct bar_reading now;
    int64_t now_ns;
    uint64_t first_done; /* The first reading of this round, for the rate. */
    int64_t first_ns;
    unsigned printed_percent;
    int64_t printed_ns; /* The time of its last line, or 0. */
    bool drawn;         /* It belongs on the status line. */
};

/* Zero it to begin. */
struct bars {
    size_t count;
    bool changed; /* The status line is out of date. */
    struct bar of[BARS_MAX];
};

/* Takes note of a progress entry, and says whether it should be printed as a line. With `drawing`, only ends are. */
bool bars_note(struct bars *bars, const struct entry *entry, const struct text_style *style, bool drawing);

/* The moving bars side by side, in `width` columns at most. It adds nothing if there are none. */
void bars_add_status(struct bars *bars, struct buffer *buffer, unsigned width);

#endif
