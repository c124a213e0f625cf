/* The layout of a ring's file, format 1. docs/ring-format.md describes it. It is little-endian.
 *
 *   header | sites | kept failures | branches | journal | warps | data | heap
 *
 * All before the data is "the tables". The heap grows with the file, and only the host writes it. */
#ifndef DEVLOG_RING_FORMAT_H
#define DEVLOG_RING_FORMAT_H

#include <devlog/detail/layout.h>

#include <stddef.h>
#include <stdint.h>

#define RING_MAGIC "DEVLOGR\n"
#define RING_FORMAT 1U

#define RING_MIN_BYTES (UINT64_C(64) << 10)
#define RING_MAX_BYTES (UINT64_C(2) << 30)
#define RING_MAX_TABLE_BYTES (UINT64_C(16) << 20)
#define RING_MAX_HEAP_BYTES (UINT64_C(16) << 20)
#define RING_MAX_TEXT_BYTES 1024U /* Of a name or a reason in the heap, with its NUL. */
#define RING_SITE_BYTES ((size_t)DEVLOG_SITE_COUNT * DEVLOG_SITE_GRANULE_BYTES)
#define RING_KEPT_BYTES 32768U
#define RING_CLOCK_POINTS 128U
#define RING_TRACKS 64U
#define RING_REFUSALS 8U
#define RING_LATE_LAUNCHES 16U /* Once a context is known to have failed, only so many more are journalled. */

/* Offsets are from the start of the file. */
struct ring_geometry {
    uint64_t sites_offset;
    uint64_t kept_offset;
    uint64_t branches_offset;
    uint64_t journal_offset;
    uint64_t warps_offset;
    uint64_t data_offset;
    uint64_t data_bytes; /* A power of two. DEVLOG_MAX_ENTRY_BYTES more follow it. */
    uint64_t heap_offset;
    uint64_t first_position; /* The counters start just short of their wrap, so that every run crosses it. */
    uint64_t first_count;
    uint32_t branch_count;
    uint32_t journal_slots;
    uint32_t warp_slots;
    uint32_t reserved[9];
};
DEVLOG_SIZE_IS(ring_geometry, 128);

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

/* What a launch, or a graph's node, looks like. */
struct ring_kernel {
    uint32_t name; /* in the heap */
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
};

enum ring_launch_flags {
    RING_LAUNCH_REFUSED = 1,  /* `detail` is the reason. */
    RING_LAUNCH_GRAPH = 2,    /* `detail` is a ring_graph, or 0. */
    RING_LAUNCH_CAPTURED = 4, /* It was added to a graph, and not run. */
    RING_LAUNCH_CHAINED = 8,  /* No write follows it, so only a later launch shows that it finished. */
    RING_LAUNCH_UNTRACKED = 16
};

struct ring_launch {
    uint64_t number;   /* From 1. It is 0 while the slot is being rewritten. */
    uint64_t previous; /* The launch before it on its track, or 0. */
    uint64_t stream;
    int64_t queued_ns;
    int64_t finished_ns; /* When the drain thread noticed, or 0. */
    struct ring_kernel kernel;
    uint32_t track;
    uint32_t flags;
    uint32_t detail; /* in the heap */
    uint32_t replay;
    uint64_t reserved;
};
DEVLOG_SIZE_IS(ring_launch, 96);

/* A stream with launches in the journal. */
struct ring_track {
    uint64_t finished; /* A stream write stores a launch's number here, behind it. */
    uint64_t newest;
};

struct ring_refusal {
    struct ring_launch first;
    uint64_t count;
};

/* In the heap, followed by its nodes. With no nodes, devlog couldn't see inside it. */
struct ring_graph {
    uint32_t number;
    uint32_t node_count;
};

/* A kernel in a graph. Its branch's word holds the number of the last node that finished there. For a launch that
 * DEVLOG_LAUNCH captured, `graph` is 0, and a word holds RING_BRANCH_RUNNING | this node's offset while it runs. */
struct ring_node {
    struct ring_kernel kernel;
    uint64_t launch; /* Of a captured launch. */
    uint32_t graph;
    uint32_t number; /* From 1. */
    uint32_t branch;
    uint32_t previous; /* The node before it on its branch, or 0. */
    uint32_t after;    /* A node of another branch that it waits for, or 0. */
    uint32_t reserved;
};
DEVLOG_SIZE_IS(ring_node, 64);

#define RING_BRANCH_RUNNING 0x80000000U
#define RING_TAG_NODE 0x80000000U /* In a tag's high word, beside the replay. Its low word is the node's offset. */

/* From this reading of a writer's clock on, add `offset_ns` to get UTC. */
struct ring_clock_point {
    int64_t from_ns;
    int64_t offset_ns;
};

enum ring_ending {
    RING_OPEN = 0,
    RING_SETTLED = 1,     /* Its kernels had all ended, and it was drained. */
    RING_UNSETTLED = 2,   /* A kernel was still running when devlog stopped waiting. */
    RING_CONTEXT_GONE = 3 /* The program reset the device or destroyed the context. */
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
    int32_t signal;    /* `devlog run` stores the signal that killed its command, */
    uint32_t reported; /* and that it has printed a report on this process. */
    uint32_t modules;  /* How many modules with statements were bound. */
    uint32_t clean;    /* It exited with nothing to show, and its rings were left only for `devlog run` to remove. */
    uint32_t detached; /* Logging stopped, and this copy won't learn how the process ends. */
    char reserved[132];
    char archive[768]; /* The absolute path of DEVLOG_FILE, or empty. */
};
DEVLOG_SIZE_IS(ring_state, 1024);

struct ring_header {
    char magic[8];
    uint32_t format;
    uint32_t layout; /* DEVLOG_LAYOUT */
    char reserved[112];
    struct ring_geometry geometry;
    struct devlog_ring_words words;
    struct ring_identity identity;
    struct ring_state state;
    struct ring_clock_point clock[RING_CLOCK_POINTS];
    struct ring_track tracks[RING_TRACKS];
    struct ring_refusal refusals[RING_REFUSALS];
    char scratch[1856]; /* Pinned memory for the library's own transfers. Readers ignore it. */
};
DEVLOG_SIZE_IS(ring_header, 8192);

#endif
