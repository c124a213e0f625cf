/* Filters entries, and writes them to standard output in the chosen format. `dump` and `tail` share it. */
#ifndef DEVLOG_CLI_LISTING_H
#define DEVLOG_CLI_LISTING_H

#include "cli/options.h"
#include "reader/merge.h"

struct listing;

/* NULL if memory ran out, which it has said. The merge must outlive it. */
struct listing *listing_open(const struct options *options, struct merge *merge, bool live);

/* These three are false once the output has failed. With --last, entries are held until listing_release. */
bool listing_add(struct listing *listing, const struct entry *entry);
bool listing_release(struct listing *listing);
bool listing_flush(struct listing *listing);

/* Writes the rest, and returns the exit status. */
int listing_close(struct listing *listing);

#endif
