/* The tables of a GPU core dump: its devices, grids, warps, lanes and modules.
 *
 * The toolkit's cudacoredump.h describes the format. Everything here points into the dump, which must outlive it. */
#ifndef DEVLOG_INSPECT_CORE_DUMP_H
#define DEVLOG_INSPECT_CORE_DUMP_H

#include "inspect/elf_file.h"
#include "inspect/inspection.h"

#define WARP_LANES 32U

/* The values of CUDBGException_t that devlog tells apart. */
enum exception {
    EXCEPTION_NONE = 0,
    EXCEPTION_LANE_ILLEGAL_ADDRESS = 1,
    EXCEPTION_USER_STACK_OVERFLOW = 2,
    EXCEPTION_DEVICE_STACK_OVERFLOW = 3,
    EXCEPTION_ILLEGAL_INSTRUCTION = 4,
    EXCEPTION_OUT_OF_RANGE = 5,
    EXCEPTION_MISALIGNED_ADDRESS = 6,
    EXCEPTION_ADDRESS_SPACE = 7,
    EXCEPTION_INVALID_PC = 8,
    EXCEPTION_WARP_STACK_OVERFLOW = 9,
    EXCEPTION_DEVICE_ILLEGAL_ADDRESS = 10,
    EXCEPTION_LANE_MISALIGNED_ADDRESS = 11,
    EXCEPTION_ASSERT = 12,
    EXCEPTION_ILLEGAL_ADDRESS = 14,
    EXCEPTION_CLUSTER_OUT_OF_RANGE = 17
};

struct dump_device {
    const char *name;
    uint32_t ordinal;
    uint32_t pci_bus;
    uint32_t sm; /* 90 for sm_90. */
    uint32_t warps_per_multiprocessor;
};

struct dump_grid {
    struct dump_device device;
    uint64_t id;
    uint64_t context;
    uint64_t entry;         /* The address of the kernel's first instruction. */
    uint64_t shared_window; /* Where shared and local memory appear among generic addresses. */
    uint64_t local_window;
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t cluster_blocks; /* It is at least 1. */
    bool pending;            /* None of its blocks has begun. */
    struct bytes arguments;
    uint64_t arguments_offset; /* Where the arguments are in constant bank 0. */
};

struct dump_multiprocessor {
    struct dump_device device;
    uint32_t exception; /* It stays here after the warp that raised it has exited. */
    uint64_t error_pc;  /* This is 0 if it is unknown. */
};

/* A warp that has live lanes. The warps of a block are next to each other. */
struct dump_warp {
    uint32_t grid;           /* An index in `grids`. */
    uint32_t multiprocessor; /* An index in `multiprocessors`. */
    uint32_t block[3];
    uint32_t index; /* Its index in its block. */
    uint32_t live_lanes;
    uint32_t active_lanes;
    uint32_t exception; /* That of its first lane which has one. */
    uint32_t registers; /* How many each lane was given. */
    uint32_t shared_bytes;
    bool first_in_block;
    bool trapped;
    uint64_t error_pc; /* This is 0 if it is unknown. */
    uint32_t lane_table;
    struct bytes uniform_registers;
    struct bytes uniform_predicates;
};

struct dump_lane {
    uint64_t pc; /* The next instruction that it would run. */
    uint32_t thread[3];
    uint32_t exception;
    uint32_t call_depth;
    uint32_t driver_depth; /* How many of the innermost calls are in the driver's own code. */
    struct bytes registers;
    struct bytes predicates; /* Each takes 32 bits. */
    struct elf_section calls;
};

struct dump_range {
    uint64_t base;
    uint64_t bytes;
};

struct core_dump {
    struct elf_file elf;
    uint32_t *first_child; /* Sections form a tree by their links. These two arrays lead down it. */
    uint32_t *next_sibling;
    struct dump_device first_device;
    struct buffer grids;           /* struct dump_grid */
    struct buffer multiprocessors; /* struct dump_multiprocessor */
    struct buffer warps;           /* struct dump_warp */
    struct buffer modules;         /* struct bytes: each module's cubin, with the addresses that it was loaded at. */
    struct buffer memory;          /* struct dump_range: the global memory that a full dump holds. */
};

/* If `context` isn't 0, the grids and warps of other contexts are left out. Close the dump even after a failure. */
bool core_dump_open(struct core_dump *dump, struct bytes file, uint64_t context, struct problem *problem);
void core_dump_close(struct core_dump *dump);

/* Fills in the lanes of `warp->live_lanes`, and zeroes the others. */
void core_dump_lanes(const struct core_dump *dump, const struct dump_warp *warp, struct dump_lane lanes[WARP_LANES]);

/* Returns where a lane's call returns to, or 0. The innermost call is at level 0. */
uint64_t dump_lane_return(const struct dump_lane *lane, uint32_t level);

static inline const struct dump_grid *core_dump_grid(const struct core_dump *dump, const struct dump_warp *warp) {
    return &ITEMS(const struct dump_grid, dump->grids)[warp->grid];
}

static inline bool has_lane(uint32_t lanes, unsigned lane) {
    return (lanes >> lane & 1U) != 0;
}

#endif
