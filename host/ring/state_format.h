/* The parts of a ring's header that say whose ring it is, and what has happened to that process. */
#ifndef DEVLOG_RING_STATE_FORMAT_H
#define DEVLOG_RING_STATE_FORMAT_H

#include <devlog/detail/layout.h>

#include <stdint.h>

/* Fixed when the ring is made. The strings are users' text. */
struct ring_identity {
    int64_t process_start_ns; /* With `host` and `pid`, it tells one process from every other. */
    int64_t ring_start_ns;    /* With `device`, it tells one ring of a process from the others. */
    int32_t pid;
    int32_t rank;   /* -1 if there is none */
    int32_t device; /* -1 for host code */
    uint32_t has_watchdog;
    char host[72];
    char job[88]; /* Shared by the processes of one job under `devlog run`, and otherwise empty. */
    char run[32]; /* The one `devlog run` that started this process, or empty. */
    char gpu[96];
    char command[256];
    char reserved[448];
};
DEVLOG_SIZE_IS(ring_identity, 1024);

enum ring_ending {
    RING_OPEN = 0,
    RING_SETTLED = 1,     /* Its kernels had all ended, and it was drained. */
    RING_UNSETTLED = 2,   /* A kernel was still running when devlog stopped waiting. */
    RING_CONTEXT_GONE = 3 /* The program reset the device or destroyed the context. */
};

enum ring_inspection_stage {
    RING_NOT_INSPECTED = 0,
    RING_INSPECTING_FAULT = 1, /* The driver has begun a core dump, because a kernel faulted. */
    RING_INSPECTING_HANG = 2,  /* The driver was asked for a core dump, to show where the warps are. */
    RING_INSPECTED_FAULT = 3,
    RING_INSPECTED_HANG = 4
};

/* The host stores these as things happen. Those about the whole process are in its host ring. */
struct ring_state {
    uint32_t error; /* The sticky CUDA error, or 0. */
    uint32_t ending;
    int64_t error_ns;
    int64_t alive_ns;        /* The drain thread's last sign of life. */
    int64_t moved_ns;        /* When it last saw a record arrive or a launch finish. */
    uint64_t delivered;      /* Records that it passed on, */
    uint64_t lost;           /* and those that it missed. */
    uint64_t final_position; /* A ticket that the host read, widened. Once `ending` is RING_SETTLED it is the last. */
    uint64_t final_count;
    uint64_t launch_count;
    uint32_t heap_bytes;
    uint32_t kept_position; /* Where the kept failures start. */
    uint32_t clock_points;  /* How many were ever added. The last RING_CLOCK_POINTS are here. */
    uint32_t refusal_count;
    uint32_t failures_exact; /* The sites' tallies were read from the device after its kernels had ended. */
    uint32_t overwrites;     /* DEVLOG_ON_FULL is overwrite. */

    uint32_t exited; /* Its exit handlers ran, and `exit_status` holds. */
    int32_t exit_status;
    int32_t signal;       /* `devlog run` stores the signal that killed its command, */
    uint32_t reported;    /* and that it has printed a report on this process. */
    uint32_t modules;     /* How many modules with statements were bound. */
    uint32_t clean;       /* It exited with nothing to show, and its rings were left only for `devlog run` to remove. */
    uint32_t detached;    /* Logging stopped, and this copy won't learn how the process ends. */
    uint32_t replaced;    /* The process called exec, so another program now has its pid. */
    uint64_t undelivered; /* Of `delivered`, the records that reached no output, because every output had failed. */
    uint32_t inspection_stage;   /* enum ring_inspection_stage */
    uint32_t inspection;         /* Where the result of reading this context's core dump is in the heap, or 0. */
    uint32_t inspection_bytes;   /* The size of that result. */
    uint32_t inspection_problem; /* Where the heap has a line that says why there is no result, or 0. */
    char reserved[104];
    char archive[768]; /* The absolute path of DEVLOG_FILE, or empty. */
};
DEVLOG_SIZE_IS(ring_state, 1024);

#endif
