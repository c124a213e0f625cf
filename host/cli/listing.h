/* Filters entries, and writes them to standard output in the chosen format. `dump` and `tail` share it. */
#ifndef DEVLOG_CLI_LISTING_H
#define DEVLOG_CLI_LISTING_H

#include "cli/options.h"
#include "reader/merge.h"

struct listing;

/* The merge must outlive the listing. If memory runs out, this says so on stderr and returns NULL. */
struct listing *listing_open(const struct options *options, struct merge *merge, bool live);

/* Puts launches among the records of a text or JSON listing. It reads them from a second merge of the same sources,
 * which may be closed afterwards. Call it before the first entry. If it fails, it says why. */
bool listing_add_launches(struct listing *listing, struct merge *merge, const struct options *options);

/* These three may block on standard output, and return false once it has failed. With --last, entries are held back
 * until listing_release. */
bool listing_add(struct listing *listing, const struct entry *entry);
bool listing_release(struct listing *listing);
bool listing_flush(struct listing *listing);

/* Writes whatever is left, frees the listing, and returns the exit status. */
int listing_close(struct listing *listing);

#endif
