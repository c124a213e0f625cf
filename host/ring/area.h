/* Reads a ring's area, where the host keeps objects that newer ones overwrite. store_area_add writes it.
 *
 * An object is named by its position, which is the number of bytes added before it, so a position never repeats.
 * The calls take no lock. On a mapped view any thread may make them. Other views belong to one thread. */
#ifndef DEVLOG_RING_AREA_H
#define DEVLOG_RING_AREA_H

#include "ring/ring.h"

#define RING_AREA_FIRST_POSITION 8U /* Position 0 means that there is no object. */

/* Copies `size` bytes from `position`, which may also be in the middle of an object. Returns false, and leaves `to`
 * undefined, if any of them has been overwritten, is not written yet, or is missing from a damaged file. A view of a
 * file reads the file at each call, with three system calls, so read an object whole. */
bool ring_area_read(const struct ring *ring, uint64_t position, void *to, size_t size);

/* Copies all that can be read from `*position` on into `piece`, one piece at a time, and calls `each` after each copy.
 * It moves `*position` past them, so that the next call gives only what is new. */
void ring_area_visit(const struct ring *ring, uint64_t *position, void *piece, size_t piece_bytes,
                     void (*each)(uint64_t position, size_t size, void *user), void *user);

/* Adds bytes to the area of a ring from ring_blank. Bytes that it has had before are ignored. Returns false if the
 * ring has no area, the bytes can't be in one, or memory ran out. */
bool ring_area_patch(struct ring *ring, uint64_t position, const void *bytes, size_t size);

/* Brings the area of `to`, a ring from ring_blank, up to date from another view of the same ring. */
void ring_area_copy(struct ring *to, const struct ring *from);

#endif
