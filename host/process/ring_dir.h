/* The folder where a user's rings live, with a subfolder named PID-START for each process. */
#ifndef DEVLOG_PROCESS_RING_DIR_H
#define DEVLOG_PROCESS_RING_DIR_H

#include "base/problem.h"

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* Dead processes beyond either cap, or a quarter of the file system, are removed when another process starts. */
#define RING_DIR_KEEP_PROCESSES 32U
#define RING_DIR_KEEP_BYTES (UINT64_C(1) << 30)

/* DEVLOG_DIR, or else `option` (which may be NULL), or else /dev/shm/devlog-UID. */
void ring_dir_choose(const char *option, char path[PATH_MAX]);

/* Opens it, making it first if `create`. It refuses a link, and a folder that another user owns or may tamper with.
 * Returns -1 if it fails, with errno ENOENT if it is only missing. */
int ring_dir_open(const char *path, bool create, struct problem *problem);

struct ring_dir_item {
    char name[48];
    int32_t pid;
    int64_t start_ns;
    uint64_t bytes;
    bool alive; /* Also one that is still making its first ring. */
};

/* The processes, oldest first. The caller frees `items`. */
size_t ring_dir_list(int folder_fd, struct ring_dir_item **items);

/* Removes a process's rings and subfolder, whether or not it is alive. */
bool ring_dir_remove(int folder_fd, const char *name);

/* Removes the oldest dead processes beyond the caps. */
void ring_dir_prune(int folder_fd);

#endif
