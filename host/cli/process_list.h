/* The ring folder and its processes, as the commands use them. */
#ifndef DEVLOG_CLI_PROCESS_LIST_H
#define DEVLOG_CLI_PROCESS_LIST_H

#include "process/ring_dir.h"
#include "reader/merge.h"

struct process_list {
    char path[PATH_MAX];
    int fd; /* The open folder, or -1 if it doesn't exist. */
    size_t count;
    struct ring_dir_item *items; /* The processes as they were last listed, oldest first. */
};

/* Opens and lists the user's ring folder. A missing folder is made if `create`, and otherwise gives an empty list. Call
 * process_list_close even if this fails. */
bool process_list_open(struct process_list *list, bool create, struct problem *problem);
void process_list_refresh(struct process_list *list);
void process_list_close(struct process_list *list);

/* Opens a listed process, which the caller must close. Returns NULL if it has no readable ring, yet or any more. */
struct source *process_list_open_source(const struct process_list *list, const struct ring_dir_item *item,
                                        struct problem *problem);

/* Reads who a process is, without opening all its rings. */
bool process_list_identify(const struct process_list *list, const struct ring_dir_item *item,
                           struct ring_identity *identity);

/* Adds to the merge each listed process of the job that it doesn't have yet. */
void process_list_add_job(const struct process_list *list, const char *job, struct merge *merge);

#endif
