/* The processes that a command was asked to read. */
#ifndef DEVLOG_CLI_SELECTION_H
#define DEVLOG_CLI_SELECTION_H

#include "cli/process_list.h"

enum selection_mode {
    SELECT_STORED, /* All that is stored, in archives too. */
    SELECT_RINGS,  /* The same, but rings don't bring in the archive that they name. */
    SELECT_FOLLOW  /* The same, followed live. It waits for a process that hasn't begun to log. */
};

struct selection {
    struct merge merge;
    struct process_list list;
    struct ring_identity chosen; /* Its job, unless that is empty, is to be read whole. */
    int64_t listed_ns;
};

/* With no names it takes the newest process or job, and says so. If it fails it has said why. It selects nothing if
 * standard output's reader left while it waited. Close it either way. */
bool selection_open(struct selection *selection, char *const *names, size_t count, enum selection_mode mode);
void selection_close(struct selection *selection);

/* When following: learns of deaths, new rings, and new processes of the job. */
void selection_refresh(struct selection *selection, enum ring_part part);

/* When following: whether all has been read, and nothing more can come. */
bool selection_ended(struct selection *selection);

/* After reading: says what was damaged. Returns `status`, or STATUS_DAMAGED in place of STATUS_FINE. */
int selection_status(const struct selection *selection, int status);

/* Such as "pid 4121, rank 2". */
struct process_name {
    char text[48];
};
struct process_name process_name(const struct ring_identity *identity);

#endif
