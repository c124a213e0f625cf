/* Writes records as lines of text. Any thread may call these functions. */
#ifndef DEVLOG_RENDER_TEXT_H
#define DEVLOG_RENDER_TEXT_H

#include "base/buffer.h"
#include "ring/record.h"

struct text_style {
    bool color;
    bool fold;
    bool label_process;
    bool label_device;
    bool brief; /* A record with arrays takes one line of a screen, and is cut if need be. */
};

/* Adds a line for each shown record, or one for a loss. The rows of a tile follow on lines that start with a space. */
void text_add_entry(struct buffer *buffer, const struct entry *entry, const struct text_style *style);

/* Adds a progress bar of `width` columns at most, with no newline. `per_second` is 0 if the rate is unknown. */
void text_add_bar(struct buffer *buffer, const char *label, uint64_t done, uint64_t total, double per_second,
                  unsigned width);

/* Adds the local time of day and a space, as a line begins. */
void text_add_time(struct buffer *buffer, int64_t time_ns);

/* Adds a duration such as 350 ms, 4.2 s or 3 min 05 s. */
void text_add_duration(struct buffer *buffer, int64_t ns);

/* Adds a duration to three or four digits, such as 992 ns, 12.35 us or 1.204 s. */
void text_add_fine_duration(struct buffer *buffer, int64_t ns);

/* Adds lines for some of `entry->shown`, until the buffer holds `limit` bytes. Returns the lanes that are left. */
uint32_t text_add_some(struct buffer *buffer, const struct entry *entry, const struct text_style *style, size_t limit);

/* Adds the labels that the style gives a ring's lines, such as "node3 rank 2 gpu 0 ". */
void text_add_labels(struct buffer *buffer, const struct ring *ring, const struct text_style *style);

#endif
