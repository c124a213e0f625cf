/* This process's folder of rings, and who the process is. The session's lock guards it. */
#ifndef DEVLOG_RUNTIME_HOME_H
#define DEVLOG_RUNTIME_HOME_H

#include "ring/store.h"
#include "runtime/settings.h"

/* Prunes dead processes, and makes the folder. If it can't, it says so, and goes on without. */
void home_open(const struct settings *settings);

/* What all its rings have in common. */
const struct ring_identity *home_identity(void);

/* Where its rings are, or "" if they are in plain memory. */
const char *home_path(void);

/* Whether `devlog run` can see all its rings, and so will report on this process, and remove them. */
bool home_is_under_run(void);

/* Makes a ring in the folder, or else in plain memory, with a warning. `adopt` may be NULL; otherwise it is tried on
 * each, and may refuse it. */
bool home_add_ring(struct store_plan *plan, struct store *store,
                   bool (*adopt)(const struct store *store, void *context, struct problem *problem), void *context,
                   struct problem *problem);

/* Gives back a ring whose writers are gone for good. */
void home_reclaim_ring(struct store *store);

void home_close(bool remove);

#endif
