/* Reads what /proc/PID/stat says of any process. It is safe to call from a signal handler. */
#ifndef DEVLOG_PROCESS_PROC_STAT_H
#define DEVLOG_PROCESS_PROC_STAT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_stat {
    pid_t parent;
    uint64_t start_ticks; /* When the process began, in clock ticks since boot. It tells reused pids apart. */
    uint32_t diverted;    /* Bit N is set if the process blocks, ignores or catches signal N, for N below 32. */
    bool is_stopped;      /* A signal or a debugger has stopped it. */
};

/* Returns false if there is no such process. */
bool proc_stat_read(pid_t pid, struct proc_stat *stat);

#endif
