/* Finds which of a journal's launches each grid of a core dump is. */
#ifndef DEVLOG_INSPECT_MATCH_H
#define DEVLOG_INSPECT_MATCH_H

#include "inspect/inspection.h"
#include "ring/journal.h"

/* Fills in each grid's launch and node, where its kernel, shape and arguments fit only one. With `finished_too`, work
 * behind the fault may have run, so launches that the journal shows as finished are candidates as well. */
void inspection_match(struct inspection *inspection, const struct ring *ring, bool finished_too);

/* Calls `each`, oldest first, for every untracked launch or node that fits all that is known of the fault's grid. */
void inspection_visit_candidates(const struct inspection *inspection, const struct ring *ring,
                                 void (*each)(const struct launch *launch, void *user), void *user);

#endif
