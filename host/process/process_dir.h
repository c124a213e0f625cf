/* This process's folder of rings, and who the process is. The session's lock guards it. */
#ifndef DEVLOG_PROCESS_PROCESS_DIR_H
#define DEVLOG_PROCESS_PROCESS_DIR_H

#include "base/settings.h"
#include "ring/store.h"

/* Prunes dead processes, and makes the folder. If it can't, it says so, and goes on without. */
void process_dir_open(const struct settings *settings, bool preloaded);

/* What all its rings have in common. */
const struct ring_identity *process_dir_identity(void);

/* Where its rings are, or "" if they are in plain memory. */
const char *process_dir_path(void);

/* Whether `devlog run` can see all its rings, and so will report on this process, and remove them. */
bool process_dir_is_under_run(void);

/* Makes a ring in the folder, or else in plain memory, with a warning. `adopt` may be NULL; otherwise it is tried on
 * each, and may refuse it. */
bool process_dir_add_ring(struct store_plan *plan, struct store *store,
                          bool (*adopt)(const struct store *store, void *user, struct problem *problem), void *user,
                          struct problem *problem);

/* Gives back a ring whose writers are gone for good. */
void process_dir_reclaim_ring(struct store *store);

void process_dir_close(bool remove);

#endif
