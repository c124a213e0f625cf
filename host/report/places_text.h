/* Phrases for what inspection found. Each appends to `out`, and escapes users' text for a terminal. */
#ifndef DEVLOG_REPORT_PLACES_TEXT_H
#define DEVLOG_REPORT_PLACES_TEXT_H

#include "inspect/inspection.h"

/* Adds a place's file and line, such as "cache.cu:41", or without lines its offset, such as "offset 0x1a0". */
void place_add_line(struct buffer *out, const struct inspected_place *place);

/* Adds that and the function, such as "cache.cu:41 in put". */
void place_add(struct buffer *out, const struct inspected_place *place);

/* Adds how a frame from 1 up reached the one before it, such as "inlined into append at cache.cu:58". */
void place_add_caller(struct buffer *out, const struct inspected_place *place, size_t frame);

/* Adds a whole line with the place's source, after an indent, if the source is known. */
void place_add_source(struct buffer *out, const struct inspected_place *place, const char *indent);

/* Adds a function's name without its result, its template's arguments or its parameters. */
void place_add_function(struct buffer *out, const char *function);

/* Adds a number of bytes, such as "12,064 bytes", "64 MiB" or "8.4 GB". */
void place_add_size(struct buffer *out, uint64_t bytes);

/* Adds where an offset lies in something of that size, such as "16 bytes into " or "4 bytes past the end of ". */
void place_add_offset(struct buffer *out, uint64_t offset, uint64_t bytes);

static inline bool place_has_line(const struct inspected_place *place) {
    return place->frame_count > 0 && place->frames->line != 0;
}

#endif
