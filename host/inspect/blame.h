/* Decides which lanes of a faulted warp are guilty. The dump flags the whole warp, which has also run on. */
#ifndef DEVLOG_INSPECT_BLAME_H
#define DEVLOG_INSPECT_BLAME_H

#include "inspect/inspect.h"
#include "inspect/recovery.h"

/* How bad a lane's access is, from best to worst. */
enum badness {
    BADNESS_NONE, /* It is good, or the lane didn't make it. */
    BADNESS_UNKNOWN,
    BADNESS_OUTSIDE, /* It is outside every allocation, though a page's unused end wouldn't have faulted. */
    BADNESS_FATAL    /* The hardware can't have let it pass. */
};

struct lane_access {
    bool possible; /* The lane may have run the instruction. The fields after `certain` hold only if it did. */
    bool certain;
    enum badness badness;
    bool has_address;
    uint64_t address;
    struct inspected_memory memory;
};

struct blame {
    enum fault_kind kind;
    struct access access; /* Its kind is ACCESS_NONE if the instruction is no known access. */
    struct lane_access lanes[WARP_LANES];
    uint32_t suspects; /* A mask of lanes. */
    bool settled;      /* All of the suspects are guilty. */
    const char *doubt;
    size_t origin_count; /* Words of the kernel's arguments that were added into the upper half of the address. */
    uint32_t origins[RECOVERY_MAX_ORIGINS];
};

/* The warp must have an `error_pc`. The kind of fault becomes FAULT_STACK_OVERFLOW if that is what it was. */
void blame_lanes(struct blame *blame, enum fault_kind kind, struct program *program, const struct inspect_hints *hints,
                 const struct dump_warp *warp, const struct dump_lane lanes[WARP_LANES]);

/* Says what lies at a range of global addresses: by the hints, or else by the memory that the dump holds. */
struct inspected_memory blame_classify(const struct core_dump *dump, const struct inspect_hints *hints,
                                       uint64_t address, uint64_t bytes);

/* Says whether a generic address is one of global, shared or local memory. */
enum memory_space blame_space(const struct dump_grid *grid, uint64_t address);

#endif
