/* Keeps the last so many records of a stream, in bounded memory. What doesn't fit waits in a temporary file. */
#ifndef DEVLOG_READER_BACKLOG_H
#define DEVLOG_READER_BACKLOG_H

#include "ring/entry.h"

struct backlog;

/* NULL if memory ran out. */
struct backlog *backlog_open(uint64_t records);
void backlog_close(struct backlog *backlog);

/* Copies an entry or a loss. Its ring must stay open. */
bool backlog_add(struct backlog *backlog, const struct entry *entry, struct problem *problem);

/* Gives the last shown records, and the losses after the first of them. Call it once. */
bool backlog_replay(struct backlog *backlog, void (*each)(const struct entry *entry, void *user), void *user,
                    struct problem *problem);

#endif
