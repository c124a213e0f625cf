/* Chooses what each new part of a rotating archive carries over from the earlier ones, so that it reads without them.
 *
 * Only the archive's writer uses this, under its own lock. It works from the saved copies, and needs no ring. */
#ifndef DEVLOG_ARCHIVE_CARRY_H
#define DEVLOG_ARCHIVE_CARRY_H

#include "archive/tables.h"

/* Begins the next part if the present one is full. It overwrites the tables' `area`. */
void carry_rotate_if_due(struct archive_tables *tables);

/* For a copy of a rotated archive: writes what the source no longer has of this ring, unless the file says so already.
 */
void carry_pass_on_rotated(struct archive_tables *tables, struct saved_ring *saved, const struct ring_rotated *rotated);

#endif
