/* The processes that a command was asked to read. */
#ifndef DEVLOG_CLI_SELECTION_H
#define DEVLOG_CLI_SELECTION_H

#include "cli/process_list.h"

enum selection_mode {
    SELECT_STORED, /* Read all that is stored, including the archives that rings name. */
    SELECT_RINGS,  /* Read only the sources that were given, and not the archives that they name. */
    SELECT_FOLLOW  /* As SELECT_RINGS, but follow them live, and wait for a process to begin logging. */
};

struct selection {
    struct merge merge;
    struct process_list list;
    struct ring_identity chosen; /* The process that was picked. If it has a job, the whole job is read. */
    int64_t listed_ns;
};

/* Opens the named sources, or with no names the newest process or job, which it announces on stderr. If it fails, it
 * says why. It selects nothing if standard output's reader left while it waited. Call selection_close either way. */
bool selection_open(struct selection *selection, char *const *names, size_t count, enum selection_mode mode);
void selection_close(struct selection *selection);

/* While following, call this to learn of deaths, new rings, and new processes of the job. */
void selection_refresh(struct selection *selection, enum ring_part part);

/* While following, says whether all has been read, and nothing more can come. */
bool selection_ended(struct selection *selection);

/* Call this after reading. It says what was damaged, and returns `status`, or STATUS_DAMAGED in place of STATUS_FINE.
 */
int selection_status(const struct selection *selection, int status);

/* How messages name a process, such as "pid 4121, rank 2". */
struct process_name {
    char text[48];
};
struct process_name process_name(const struct ring_identity *identity);

/* Says what rotation has removed from the archives, if that is news. selection_status does so too. */
void selection_say_rotation(const struct selection *selection);

#endif
