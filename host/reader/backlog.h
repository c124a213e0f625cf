/* Keeps the last so many records of a stream, in bounded memory. What doesn't fit waits in a temporary file.
 * A backlog belongs to one thread. */
#ifndef DEVLOG_READER_BACKLOG_H
#define DEVLOG_READER_BACKLOG_H

#include "ring/entry.h"

struct backlog;

/* Makes a backlog that keeps the last `records` records. Returns NULL if memory ran out. */
struct backlog *backlog_open(uint64_t records);
void backlog_close(struct backlog *backlog);

/* Copies an entry or a loss. Its ring must stay open. */
bool backlog_add(struct backlog *backlog, const struct entry *entry, struct problem *problem);

/* Calls `each` for the last records that the filter shows, and for the losses after the first of them. Call it once. */
bool backlog_replay(struct backlog *backlog, void (*each)(const struct entry *entry, void *user), void *user,
                    struct problem *problem);

#endif
