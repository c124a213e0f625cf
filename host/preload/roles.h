/* What devlog does before and after a call that it forwards to the driver. It runs on the program's own thread. */
#ifndef DEVLOG_PRELOAD_ROLES_H
#define DEVLOG_PRELOAD_ROLES_H

#include "preload/forward.h"

enum role {
    ROLE_PLAIN,        /* Only its error is noted, as for every role. */
    ROLE_WAIT,         /* It waits for the GPU, so launches may have finished. */
    ROLE_QUERY,        /* It may say that work has finished. */
    ROLE_COPY,         /* It queues a copy. Its argument, if it has one, is the destination. */
    ROLE_STORE,        /* It queues other work that can reach the host, at its argument if it has one. */
    ROLE_HOST_WORK,    /* It queues work that can both reach the host and wait for it. */
    ROLE_HOST_WAIT,    /* It lets a stream wait for something that the host may supply. */
    ROLE_EVENT,        /* It records an event. */
    ROLE_SHARE_HOST,   /* It lets kernels see memory that the host sees. */
    ROLE_SHARE_DEVICE, /* It lets another GPU or process see this GPU's memory or events, or the reverse. */
    ROLE_DESTROY_GRAPH,
    ROLE_DUMP_SETTING,
    ROLE_UNLOAD,
    ROLE_NEW_CONTEXT,
    ROLE_END_CONTEXT,
    ROLE_END_STREAM,

    /* These four load code. Each stores a handle through its first argument. */
    ROLE_LOAD_IMAGE,
    ROLE_LOAD_FILE,
    ROLE_FIND_KERNEL,     /* It takes a module or a library, and a kernel's symbol. */
    ROLE_KERNEL_FUNCTION, /* It takes a CUkernel. */

    /* These three give a graph's node a kernel. Their argument is the node's parameters, in one of three forms. */
    ROLE_OLD_KERNEL_NODE,
    ROLE_KERNEL_NODE,
    ROLE_ANY_NODE,

    /* The rest allocate or free, as ROLE_ANY_NODE may too. The first four store an address, and then take a size. */
    ROLE_ALLOCATE,
    ROLE_ALLOCATE_MANAGED,
    ROLE_ALLOCATE_PINNED,
    ROLE_ALLOCATE_IN_STREAM,
    ROLE_ALLOCATE_PITCHED,
    ROLE_IMPORT,   /* It stores an address in another process's memory, whose size only the driver knows. */
    ROLE_REGISTER, /* This and the next two take an address and a size. */
    ROLE_MAP,
    ROLE_UNMAP,
    ROLE_FREE,    /* It waits for the GPU, and then frees an address. */
    ROLE_RELEASE, /* It gives up an address that was registered or imported. */
    ROLE_FREE_IN_STREAM,
    ROLE_ALLOCATION_NODE, /* Its argument is the node's parameters. */
    ROLE_FREE_NODE        /* Its argument is the address. */
};

/* This is the start of CUgraphNodeParams, which toolkits before 12.2 lack. */
struct any_node {
    CUgraphNodeType type;
    int reserved[3];
    union {
        CUDA_KERNEL_NODE_PARAMS_v2 kernel;
        CUDA_MEM_ALLOC_NODE_PARAMS allocation;
        CUdeviceptr freed;
    };
};

struct forwarded {
    const struct entry_row *row;
    uintptr_t words[FORWARD_WORDS]; /* The arguments. One of 32 bits has nothing meaningful in its upper half. */
};

void role_before(const struct forwarded *call);

/* Returns what the program is to get. */
CUresult role_after(const struct forwarded *call, CUresult result);

/* The part of role_after that every wrapper needs: it notes an error that has ended a context. */
CUresult role_note_result(CUresult result);

/* The context that journals a stream's launches, which is started if need be. Returns NULL if there is none. */
struct context *role_start_context(CUstream stream);

#endif
