/* Says which process this is across an exec, and which family of processes it belongs to. The answers come from /proc,
 * and are 0 where that can't be read. */
#ifndef DEVLOG_PROCESS_LINEAGE_H
#define DEVLOG_PROCESS_LINEAGE_H

#include <stdint.h>

/* A number that an exec keeps, and that another process with the same pid doesn't have. */
uint64_t lineage_own_incarnation(void);

/* The incarnation of whichever process has that pid now, in this process's pid namespace. */
uint64_t lineage_incarnation_of(long pid);

/* The incarnation of the oldest living ancestor that has devlog loaded, or else this process's own. */
uint64_t lineage_find_root(void);

#endif
