/* This process's folder of rings, and who the process is. The functions that change anything are called under the
 * session's lock. */
#ifndef DEVLOG_PROCESS_PROCESS_DIR_H
#define DEVLOG_PROCESS_PROCESS_DIR_H

#include "base/settings.h"
#include "ring/store.h"

/* Marks the rings that this process had before an exec, prunes dead processes, and makes the folder. If it can't make
 * the folder it says so, and rings go in plain memory. */
void process_dir_open(const struct settings *settings, bool preloaded);

/* The fields that all this process's rings have in common. */
const struct ring_identity *process_dir_identity(void);

/* The folder's absolute path, or "" if the rings are in plain memory. */
const char *process_dir_path(void);

/* Whether `devlog run` can see all this process's rings, and so will report on them and remove them. */
bool process_dir_is_under_run(void);

/* Makes a ring in the folder, or else in plain memory, with a warning. Unless `adopt` is NULL, it is called on each
 * attempt, and may refuse that ring. */
bool process_dir_add_ring(struct store_plan *plan, struct store *store,
                          bool (*adopt)(const struct store *store, void *user, struct problem *problem), void *user,
                          struct problem *problem);

/* Gives back a ring whose writers are gone for good. */
void process_dir_reclaim_ring(struct store *store);

/* Closes the folder. With `remove` it deletes the rings and the folder too. */
void process_dir_close(bool remove);

#endif
