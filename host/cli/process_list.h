/* The ring folder and its processes, as the commands use them. */
#ifndef DEVLOG_CLI_PROCESS_LIST_H
#define DEVLOG_CLI_PROCESS_LIST_H

#include "process/ring_dir.h"
#include "reader/merge.h"

struct process_list {
    char path[PATH_MAX];
    int fd; /* -1 while it doesn't exist. */
    size_t count;
    struct ring_dir_item *items; /* Oldest first, as last listed. */
};

/* Opens and lists the user's ring folder. A missing one is empty, unless it is to be made. Close it either way. */
bool process_list_open(struct process_list *list, bool create, struct problem *problem);
void process_list_refresh(struct process_list *list);
void process_list_close(struct process_list *list);

/* NULL if the process has no ring yet, or none any more, or none that can be read. */
struct source *process_list_open_source(const struct process_list *list, const struct ring_dir_item *item,
                                        struct problem *problem);

/* Opens only the process's host ring, to be read and written. Returns -1 if it can't. */
int process_list_open_host_ring(const struct process_list *list, const struct ring_dir_item *item);

/* Reads who a process is, without opening all its rings. */
bool process_list_identify(const struct process_list *list, const struct ring_dir_item *item,
                           struct ring_identity *identity);

/* Adds the listed processes of a job that the merge lacks. */
void process_list_add_job(const struct process_list *list, const char *job, struct merge *merge);

#endif
