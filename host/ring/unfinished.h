/* Finds evidence that a record was being written when a ring's writers stopped for good.
 *
 * The call belongs to the thread that owns the view. It reads the whole ring, so ask once, and only after the context
 * or the process has died: while writers run, an unfinished record is normal. */
#ifndef DEVLOG_RING_UNFINISHED_H
#define DEVLOG_RING_UNFINISHED_H

#include "ring/site.h"

/* Returns true, and the statement's place as far as it is known, if a site is half published, the last entry is torn,
 * or a writer was still waiting for room. False proves nothing: a writer that dies between taking its ticket and its
 * first store leaves no trace. A view of an archive has no entries, so it can show only a half-published site. */
bool unfinished_find(struct ring *ring, struct site_fragment *place);

#endif
