/* The layout of what a ring knows of who launched a kernel, with what, and what that memory was.
 *
 * docs/origins.md describes it. Allocations and frees are ordered by the memory clock, which counts them from 1 over
 * the whole process. A launch stores that clock, so a reader can work out later what its pointers pointed to. */
#ifndef DEVLOG_RING_ORIGIN_FORMAT_H
#define DEVLOG_RING_ORIGIN_FORMAT_H

#include <devlog/detail/layout.h>

#include <stdint.h>

#define RING_MAX_FRAMES 192U
#define RING_MAX_PARAMETERS 1024U
#define RING_MAX_ARGUMENT_BYTES 32768U

enum ring_language { RING_NATIVE = 0, RING_PYTHON = 1 };

/* A frame, in the heap. A stack is in the heap too: a 32-bit count, and that many offsets of frames, innermost first.
 */
struct ring_frame {
    uint32_t function; /* This, `file` and `binary` are offsets of text in the heap, or 0. */
    uint32_t file;
    uint32_t line;
    uint32_t language; /* enum ring_language */
    uint32_t binary;   /* The path of the program or library that has a native frame's code. */
    uint32_t address;  /* The address of the call in that file, as addr2line takes it. */
};
DEVLOG_SIZE_IS(ring_frame, 24);

/* A kernel's parameters are in the heap: a 32-bit count, and that many of these. */
struct ring_parameter {
    uint16_t offset;
    uint16_t bytes;
};

/* Who made a launch or a graph's node. It is in the area, and `bytes` bytes follow it. For a kernel those are its
 * arguments, and for a graph's launch they are the position of its ring_nodes. */
struct ring_origin {
    uint32_t stack;         /* This and the next two are offsets in the heap, or 0 where they are unknown. */
    uint32_t forward_stack; /* For a kernel of PyTorch's backward pass: the stack of the forward operator. */
    uint32_t parameters;
    uint32_t bytes;
    uint64_t clock;
};
DEVLOG_SIZE_IS(ring_origin, 24);

enum ring_memory_kind {
    RING_MEMORY_DEVICE = 1,
    RING_MEMORY_MANAGED = 2,
    RING_MEMORY_PINNED = 3,
    RING_MEMORY_REGISTERED = 4,
    RING_MEMORY_POOL = 5,
    RING_MEMORY_MAPPING = 6,
    RING_MEMORY_GRAPH = 7,
    RING_MEMORY_IMPORTED = 8
};

/* When a free takes effect. */
enum ring_free_order {
    RING_FREED_AT_ONCE = 0,
    RING_FREED_IN_STREAM = 1,
    RING_FREED_IN_CAPTURE = 2, /* A graph's node frees it, after the nodes that were captured before. */
    RING_FREED_BY_NODE = 3     /* A graph's node frees it, and the order of the calls says nothing about when. */
};

struct ring_allocation {
    uint64_t born; /* The memory clock once it was allocated. This is 0 while the slot is empty or being rewritten. */
    uint64_t died; /* The memory clock once it was freed, or 0. */
    uint64_t base;
    uint64_t bytes;
    int64_t freed_ns;
    uint32_t allocated_at; /* This and `freed_at` are offsets of stacks in the heap, or 0. */
    uint32_t freed_at;
    uint32_t kind;       /* enum ring_memory_kind */
    uint32_t free_order; /* enum ring_free_order */
    uint64_t reserved;
};
DEVLOG_SIZE_IS(ring_allocation, 64);

struct ring_range {
    uint64_t start;
    uint64_t end;
};

#define RING_MOST_ALLOCATIONS 16384U
#define RING_HOST_RANGES 1024U

/* The contents of the section RING_SECTION_MEMORY. Each GPU's ring has a copy of the whole process's. */
struct ring_memory {
    uint64_t used;       /* Slots from this one on have never held an allocation. */
    uint64_t dropped;    /* The memory clock at the last allocation that there was no slot for, or 0. */
    uint64_t host_count; /* How many of `host` are filled in. They are read from the kernel when a context fails. */
    uint64_t reserved[5];
    struct ring_range host[RING_HOST_RANGES]; /* Ordinary memory of the host's, registered or not. */
    struct ring_allocation allocations[];
};

/* The size of that section in a ring with this much area. Where memory is scarce, both are small. */
DEVLOG_INLINE uint64_t ring_memory_bytes(uint64_t area_bytes) {
    const uint64_t slots = area_bytes != 0 ? area_bytes / 1024 : RING_MOST_ALLOCATIONS;
    return sizeof(struct ring_memory) + slots * sizeof(struct ring_allocation);
}

#endif
