/* The folder where a user's rings live, with a subfolder named PID-START for each process.
 *
 * Many processes use the folder at once, with no lock, so any subfolder may vanish at any time. These functions keep
 * no state, and any thread may call them. */
#ifndef DEVLOG_PROCESS_RING_DIR_H
#define DEVLOG_PROCESS_RING_DIR_H

#include "base/problem.h"
#include "ring/state_format.h"

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* Gives the folder's path: DEVLOG_DIR, or else `option` (which may be NULL), or else /dev/shm/devlog-UID. */
void ring_dir_choose(const char *option, char path[PATH_MAX]);

/* Opens the folder, making it first if `create`. It refuses a link, and a folder that another user owns or may tamper
 * with. Returns a descriptor that the caller closes, or -1, with errno ENOENT if the folder is only missing. */
int ring_dir_open(const char *path, bool create, struct problem *problem);

struct ring_dir_item {
    char name[48]; /* The name of the process's subfolder. */
    int32_t pid;
    int64_t start_ns;
    uint64_t bytes;
    bool alive; /* A process that is still making its first ring counts as alive. */
};

/* Lists the processes, oldest first, and returns how many there are. The caller frees `items`. */
size_t ring_dir_list(int folder_fd, struct ring_dir_item **items);

/* Removes a process's rings and subfolder, whether or not it is alive. Of several callers, only one gets true. */
bool ring_dir_remove(int folder_fd, const char *name);

/* Removes dead processes until the rest are within the caps. process/prune.c says which go first. */
void ring_dir_prune(int folder_fd);

/* Returns how many of a job's processes were pruned with evidence that nobody had reported on, and resets the count. */
uint64_t ring_dir_take_dropped(int folder_fd, const char *job);

/* The next three reach a host ring's header without mapping the ring. They are safe in a signal handler. */

/* `access` is O_RDONLY or O_RDWR. Returns a descriptor that the caller closes, or -1. */
int ring_dir_open_host_ring(int folder_fd, const char *name, int access);

/* Of the strings that it reads, only identity.job and identity.run are sure to end in a NUL. */
bool ring_dir_read_head(int ring_fd, struct ring_identity *identity, struct ring_state *state);

/* Stores the 32-bit member of struct ring_state that is at `offset`. */
bool ring_dir_store_word(int ring_fd, size_t offset, uint32_t value);

#endif
