/* Tells a signal that was sent to the whole process group from one that was sent to this process alone.
 *
 * The kernel reports both alike. So `devlog run` keeps a witness: a second child in its group, which blocks every
 * signal and does nothing. A signal that the witness got too, from the same sender, was not meant for this process
 * alone. */
#ifndef DEVLOG_CLI_GROUP_SIGNALS_H
#define DEVLOG_CLI_GROUP_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* 0 if there is no witness, because it could not be started or has stopped answering. */
    int socket;
};

/* Forks the witness. The caller must have blocked every signal, and must have no other thread. `words` are this
 * process's last arguments, ending in NULL, which the witness erases from its own command line. */
struct witness witness_start(char **words);
void witness_stop(struct witness *witness);

/* Whether the witness also got a signal that this process has just taken. Ask for every such signal. Some launchers
 * signal a job's processes one by one, so a "no" blocks for a tenth of a second. With no witness the answer is no. */
bool witness_got(struct witness *witness, const siginfo_t *info);

#endif
