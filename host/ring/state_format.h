/* The parts of a ring's header that say whose ring it is, and what has happened to that process. */
#ifndef DEVLOG_RING_STATE_FORMAT_H
#define DEVLOG_RING_STATE_FORMAT_H

#include <devlog/detail/layout.h>

#include <stdint.h>

/* These fields are fixed when the ring is made. The strings are users' text. */
struct ring_identity {
    int64_t process_start_ns; /* When logging started. With `host` and `pid`, it tells one process from every other. */
    int64_t ring_start_ns;    /* With `device`, this tells one ring of a process from the others. */
    int32_t pid;
    int32_t rank;   /* The launcher's rank, or -1 if there is none. */
    int32_t device; /* The GPU's ordinal, or -1 for host code. */
    uint32_t has_watchdog;
    char host[72];
    char job[88]; /* Shared by the processes of one job under `devlog run`, and otherwise empty. */
    char run[32]; /* Names the one `devlog run` that started this process, or is empty. */
    char gpu[96];
    char command[256];
    uint64_t incarnation; /* A hash that an exec keeps and a reused pid doesn't, or 0 if it is unknown. */
    uint64_t lineage;     /* The incarnation of the oldest ancestor that has devlog loaded, or 0 if it wasn't needed. */
    char reserved[432];
};
DEVLOG_SIZE_IS(ring_identity, 1024);

enum ring_ending {
    RING_OPEN = 0,
    RING_SETTLED = 1,     /* The context's kernels had all ended, and the ring was drained. */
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

/* The host stores these fields as things happen. Those about the whole process are valid only in its host ring. */
struct ring_state {
    uint32_t error;  /* The sticky CUDA error, or 0. */
    uint32_t ending; /* enum ring_ending */
    int64_t error_ns;
    int64_t alive_ns;        /* When the drain thread last looked at this ring: every 250 ms at the least. */
    int64_t moved_ns;        /* When the drain thread last saw a record arrive or a launch finish. */
    uint64_t delivered;      /* How many records the drain thread has passed to its outputs. */
    uint64_t lost;           /* How many records were overwritten or spoiled before the drain thread read them. */
    uint64_t final_position; /* A ticket that the host read, widened. Once `ending` is RING_SETTLED it is the last. */
    uint64_t final_count;
    uint64_t launch_count;
    uint32_t heap_bytes;
    uint32_t kept_position; /* The position at which the kept failures start. */
    uint32_t clock_points;  /* How many clock points were ever added. The header has the last RING_CLOCK_POINTS. */
    uint32_t refusal_count;
    uint32_t failures_exact; /* The sites' failure counts were read from the GPU after its kernels had ended. */
    uint32_t overwrites;     /* DEVLOG_ON_FULL is overwrite. */

    uint32_t exited; /* The process has exited, and `exit_status` is valid. */
    int32_t exit_status;
    int32_t signal;       /* The signal that killed the process. Its parent stores this. */
    uint32_t reported;    /* All that is known of this process has been printed, by itself or by `devlog run`. */
    uint32_t modules;     /* How many modules with statements were bound. */
    uint32_t clean;       /* The process ended with nothing to show, so its rings may be removed. */
    uint32_t detached;    /* Logging stopped, and this copy of the ring won't learn how the process ends. */
    uint32_t replaced;    /* The process called exec, so another program now has its pid. */
    uint64_t undelivered; /* Of `delivered`, the records that reached no output, because every output had failed. */
    uint32_t inspection_stage;   /* enum ring_inspection_stage */
    uint32_t inspection;         /* Where the result of reading this context's core dump is in the heap, or 0. */
    uint32_t inspection_bytes;   /* The size of that result. */
    uint32_t inspection_problem; /* Where the heap has a line that says why there is no result, or 0. */
    uint32_t parent_signals;   /* Bit N is set if the parent sent signal N to end this process. The parent stores it. */
    uint32_t inspection_asked; /* `devlog inspect` stores this in the host's ring, just before it triggers a dump. */
    uint32_t overran;          /* The user's own dump settings may have let the launches behind a fault finish. */
    uint32_t waiting;          /* With a light journal: how many threads are waiting in the driver for this GPU. */
    char reserved[88];
    char archive[768]; /* The absolute path of this process's archive, or empty. */
};
DEVLOG_SIZE_IS(ring_state, 1024);

/* Stores a field of a live ring's state, which the drain thread may be copying into an archive meanwhile. */
#define STATE_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#define STATE_LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

#endif
