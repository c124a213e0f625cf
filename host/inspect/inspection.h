/* What a GPU core dump showed: the fault, or else where every warp was. It holds no buffer's contents.
 *
 * An inspection owns everything that it points to, and needs no dump once it is made. It has no lock: one thread at a
 * time may use it. Its strings are users' text. They are never NULL, and are empty where they are unknown. Every
 * enumeration is stored, so its values never change, and a reader must expect values that it doesn't know. */
#ifndef DEVLOG_INSPECT_INSPECTION_H
#define DEVLOG_INSPECT_INSPECTION_H

#include "base/buffer.h"
#include "base/problem.h"

#include <stdint.h>

/* No blob is larger than this. That of a fault takes about 1 KiB, and the kernel's parameters. */
#define INSPECTION_MAX_BYTES (96U << 10)

enum fault_kind {
    FAULT_NONE = 0,
    FAULT_OTHER = 1, /* `exception` has the driver's number for it. */
    FAULT_ILLEGAL_ADDRESS = 2,
    FAULT_MISALIGNED_ADDRESS = 3,
    FAULT_OUT_OF_RANGE = 4, /* The address is outside the block's shared memory or the thread's local memory. */
    FAULT_ADDRESS_SPACE = 5,
    FAULT_STACK_OVERFLOW = 6,
    FAULT_ILLEGAL_INSTRUCTION = 7,
    FAULT_INVALID_PC = 8,
    FAULT_ASSERT = 9,
    FAULT_TRAP = 10
};

enum access_kind { ACCESS_NONE = 0, ACCESS_LOAD = 1, ACCESS_STORE = 2, ACCESS_ATOMIC = 3 };

enum memory_space { SPACE_UNKNOWN = 0, SPACE_GLOBAL = 1, SPACE_SHARED = 2, SPACE_LOCAL = 3, SPACE_GENERIC = 4 };

enum memory_state {
    MEMORY_UNKNOWN = 0, /* Nothing is known, or the range is partly in one state and partly in another. */
    MEMORY_LIVE = 1,    /* The GPU can reach all of the range: device, managed, pinned or mapped memory. */
    MEMORY_FREED = 2,
    MEMORY_HOST = 3, /* It is pageable host memory. */
    MEMORY_NULL = 4,
    MEMORY_UNMAPPED = 5 /* No byte of the range is in any allocation. */
};

/* What lies at an address. For MEMORY_UNMAPPED, `base` and `bytes` may describe an allocation that it just missed. */
struct inspected_memory {
    uint32_t state; /* enum memory_state */
    uint64_t base;
    uint64_t bytes; /* This is 0 if no allocation is named. */
};

struct inspected_frame {
    const char *function; /* It is demangled. */
    const char *file;
    uint32_t line;    /* This is 0 without line information. */
    uint32_t inlined; /* The function was inlined into the next frame's, and not called by it. */
};

/* One instruction, and the source that it came from. */
struct inspected_place {
    uint64_t offset; /* Bytes from the start of the kernel's code, or of a function that was compiled apart from it. */
    /* The first frame is the innermost outside CUDA's and devlog's headers, and its callers follow. */
    struct inspected_frame *frames;
    size_t frame_count;
    const char *text; /* The first frame's line of source, if the file could be read. */
};

struct inspected_parameter {
    uint32_t offset;
    uint32_t bytes;
};

/* A launch that was on the GPU. */
struct inspected_grid {
    const char *kernel; /* It is demangled. */
    const char *symbol; /* The same name, as cuFuncGetName gives it. */
    uint64_t id;        /* The value of %gridid. */
    uint64_t context;
    uint32_t device;
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes; /* Static, dynamic and the driver's own, for each block. It is 0 from drivers before 570. */
    uint8_t *arguments;    /* The parameters' values, laid out as `parameters` says. */
    size_t argument_bytes;
    struct inspected_parameter *parameters;
    size_t parameter_count;
    uint64_t resident_blocks;
    uint64_t unbegun_blocks; /* Blocks that come after every resident one, on a GPU with no room for another. */
    uint64_t launch;         /* The journal's number for it, or 0. inspect_dump leaves this to its caller, */
    uint32_t node;           /* and this too: its index in its graph plus one, or 0. */
};

/* A thread that made the bad access, or may have. */
struct inspected_thread {
    uint32_t index[3];
    uint32_t has_address;
    uint64_t address;
    struct inspected_memory memory;
};

/* The kernel's argument that best explains a bad address. */
struct inspected_pointer {
    uint32_t argument; /* Its index plus one, or 0 if there is none. */
    uint32_t offset;   /* Where the pointer is within an argument that is a structure. */
    uint32_t derived;  /* The code computes the address from this pointer. Otherwise it is only the nearest. */
    uint64_t value;
    struct inspected_memory memory;
};

struct inspected_fault {
    uint32_t kind;      /* enum fault_kind */
    uint32_t exception; /* The driver's CUDBGException_t. */
    uint32_t grid;      /* The index in `grids` plus one, or 0 if the dump doesn't say which grid faulted. */
    uint32_t has_place;
    struct inspected_place place;
    uint32_t has_warp; /* This is 0 if the warp had exited by the time of the dump. */
    uint32_t block[3];
    uint32_t warp;        /* Its index in its block. */
    uint32_t other_warps; /* How many more warps had faulted. */
    uint32_t access;      /* enum access_kind */
    uint32_t space;       /* enum memory_space */
    uint32_t access_bytes;
    uint32_t settled; /* Every one of `threads` is guilty. Otherwise they are candidates, and `doubt` says why. */
    struct inspected_thread *threads;
    size_t thread_count;
    const char *doubt;
    struct inspected_pointer pointer;
    const char *assertion; /* The condition of a failed assert. */
    uint32_t call_depth;   /* For a stack overflow: how many calls deep the thread was, */
    uint32_t stack_bytes;  /* and the sum of their frames, or 0. */
    uint32_t held_warps;   /* A bit for each other warp of the block, if `barrier` held them all. */
    struct inspected_place barrier;
};

struct inspected_block {
    uint32_t index[3];
};

/* The warps of one grid that are at one line. A divergent warp counts where the lanes that hold it back are. */
struct inspected_position {
    uint32_t grid; /* The index in `grids` plus one. */
    struct inspected_place place;
    uint32_t at_barrier;
    uint32_t in_loop; /* They are somewhere in a short loop, and the place is that of the access which it polls. */
    uint32_t warps;
    uint32_t threads;
    uint32_t warp_indices;          /* A bit for each warp's index in its block. */
    uint32_t blocks_in_all;         /* How many blocks have such a warp. */
    struct inspected_block *blocks; /* The first of those, in order. */
    size_t block_count;
};

struct inspection {
    uint32_t device;  /* The driver's ordinal for the GPU. */
    uint32_t pci_bus; /* This tells GPUs apart whatever CUDA_VISIBLE_DEVICES says. */
    uint32_t sm;      /* 90 for sm_90. */
    const char *gpu;
    uint64_t context; /* The CUcontext of the fault or of the first grid, or 0. */
    struct inspected_fault fault;
    struct inspected_grid *grids;
    size_t grid_count;
    struct inspected_position *positions; /* The smallest group is first. There are none after a fault. */
    size_t position_count;
    uint32_t unlisted_warps; /* Warps in groups beyond those. */
    struct inspection_storage *storage;
};

/* Frees what the inspection owns, and zeroes it. A zeroed inspection may be freed too. */
void inspection_free(struct inspection *inspection);

/* Returns zeroed memory that lasts as long as the inspection, or NULL. */
void *inspection_allocate(struct inspection *inspection, size_t bytes);

/* Returns a copy of the text that lasts as long as the inspection. It is empty if memory ran out. */
const char *inspection_keep(struct inspection *inspection, const char *text, size_t bytes);

/* Appends a self-contained blob of at most INSPECTION_MAX_BYTES. The largest groups of warps give way if need be. */
void inspection_encode(struct buffer *blob, const struct inspection *inspection);

/* Reads an untrusted blob, skipping fields that it doesn't know. Every `grid` in the result is 0 or in range. After a
 * failure there is nothing to free. */
bool inspection_decode(const void *blob, size_t bytes, struct inspection *inspection, struct problem *problem);

/* Returns the grid that a fault's or a position's `grid` stands for, or NULL. */
static inline struct inspected_grid *inspection_grid(const struct inspection *inspection, uint32_t grid) {
    return grid == 0 || grid > inspection->grid_count ? NULL : &inspection->grids[grid - 1];
}

#endif
