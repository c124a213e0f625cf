/* This process's folder of rings, and who the process is. The session's lock guards it. */
#ifndef DEVLOG_RUNTIME_HOME_H
#define DEVLOG_RUNTIME_HOME_H

#include "ring/store.h"
#include "runtime/settings.h"

struct home {
    struct ring_identity identity; /* What all its rings have in common. */
    int parent_fd;
    int fd; /* -1 if there is none, and its rings are in plain memory. */
    char name[48];
    char path[PATH_MAX + 49];
    bool warned;
};

/* Prunes dead processes, and makes the folder. If it can't, it says so, and goes on without. */
void home_open(struct home *home, const struct settings *settings);

/* Makes a ring in the folder, or else in plain memory, with a warning. `adopt` may be NULL; otherwise it is tried on
 * each, and may refuse it. */
bool home_add_ring(struct home *home, struct store_plan *plan, struct store *store,
                   bool (*adopt)(const struct store *store, void *context, struct problem *problem), void *context,
                   struct problem *problem);

void home_close(struct home *home, bool remove);

#endif
