/* What the fake driver's files share. One lock guards all of it. */
#ifndef DEVLOG_TESTS_JOURNAL_FAKE_INTERNAL_H
#define DEVLOG_TESTS_JOURNAL_FAKE_INTERNAL_H

#include "cuda/marker.h"
#include "fake_gpu.h"

#define FAKE_MOST_DEPENDENCIES 8U

/* Each entry point is defined under its exported symbol, since cuda.h gives some of those names other meanings. */
#define FAKE_ENTRY(symbol, parameters)                                                                                 \
    CUresult fake_##symbol parameters __asm__(#symbol);                                                                \
    CUresult fake_##symbol parameters

enum work_kind { WORK_NOTHING, WORK_KERNEL, WORK_MEMORY_OPERATION, WORK_COPY, WORK_GRAPH, WORK_WAIT };

/* A piece of work in a stream, or a node of a graph. */
struct work {
    enum work_kind kind;
    struct fake_kernel *kernel;
    uint32_t shape;
    uint32_t grid_id;
    struct marker marker;
    CUstreamBatchMemOpParams operation;
    void *destination;
    bool dependent;
    bool started;
    bool done;
    struct work *previous; /* The work before it in its stream. */
    struct work *awaited;
    struct work *next_in_queue;
    struct work *next_running;
    struct work *next_made;

    struct work *nodes; /* For a graph's launch: its own copy of the nodes, */
    size_t node_count;
    size_t dependencies[FAKE_MOST_DEPENDENCIES]; /* and for each of those, the indices of those that it waits for. */
    size_t dependency_count;
};

struct CUstream_st {
    unsigned long long id;
    CUcontext context;
    bool is_green;
    bool has_priority;
    struct work *last;
    CUgraph capture;
    CUgraphNode last_captured;
};

/* This stands for the library's own marker kernel. */
extern struct fake_kernel fake_marker_kernel;

/* These take and give back the lock. The second carries out what it can, and returns the sticky error or `result`. */
void fake_enter(void);
CUresult fake_leave(CUresult result);

/* The caller of these holds the lock. */
struct CUstream_st *fake_stream(CUstream stream);
struct work *fake_queue(CUstream stream, struct work work);
struct work fake_kernel_work(const CUDA_KERNEL_NODE_PARAMS_v2 *params);
uint32_t fake_next_grid_id(void);
CUresult fake_take_refusal(void);
void fake_capture(struct CUstream_st *stream, const CUDA_KERNEL_NODE_PARAMS_v2 *params);

#endif
