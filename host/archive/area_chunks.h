/* Writes the bytes of a ring's area to an archive. Only the archive's writer uses this, under its own lock. */
#ifndef DEVLOG_ARCHIVE_AREA_CHUNKS_H
#define DEVLOG_ARCHIVE_AREA_CHUNKS_H

#include "archive/tables.h"

/* Writes what the area has gained since it was last written. A new part may begin after any piece. */
void area_chunks_write_new(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring);

/* The same, but only up to that position. Returns false if the ring no longer has all of that stretch. */
bool area_chunks_write_up_to(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring,
                             uint64_t end);

/* Writes again these bytes of the area that the ring's `copy` keeps. */
void area_chunks_write_saved(struct archive_tables *tables, struct saved_ring *saved, struct ring_span span);

#endif
