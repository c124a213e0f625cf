/* The ring folder and its processes, as the commands use them. */
#ifndef DEVLOG_CLI_SHELF_H
#define DEVLOG_CLI_SHELF_H

#include "ring/folder.h"
#include "source/merge.h"

struct shelf {
    char path[PATH_MAX];
    int fd; /* -1 while it doesn't exist. */
    size_t count;
    struct folder_item *items; /* Oldest first, as last listed. */
};

/* Opens and lists the user's ring folder. A missing one is empty, unless it is to be made. Close it either way. */
bool shelf_open(struct shelf *shelf, bool create, struct problem *problem);
void shelf_list(struct shelf *shelf);
void shelf_close(struct shelf *shelf);

/* NULL if the process has no ring yet, or none any more, or none that can be read. */
struct source *shelf_open_source(const struct shelf *shelf, const struct folder_item *item, struct problem *problem);

/* Opens only the process's host ring, to be read and written. Returns -1 if it can't. */
int shelf_open_host_ring(const struct shelf *shelf, const struct folder_item *item);

/* Reads who a process is, without opening all its rings. */
bool shelf_identify(const struct shelf *shelf, const struct folder_item *item, struct ring_identity *identity);

/* Adds the listed processes of a job that the merge lacks. */
void shelf_add_job(const struct shelf *shelf, const char *job, struct merge *merge);

#endif
