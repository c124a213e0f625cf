/* Writes a DEVLOG_TILE as a matrix with aligned columns. Any thread may call this. */
#ifndef DEVLOG_RENDER_TILE_H
#define DEVLOG_RENDER_TILE_H

#include "ring/record.h"

/* Adds a tile's label and size, and then each row on an indented line, with no final newline. The text is escaped for a
 * terminal. Returns false, with nothing added, if the record holds nothing with rows. */
bool tile_add(struct buffer *buffer, const struct devlog_record *record);

#endif
