/* A CUDA driver that runs on the CPU, for tests of the journal's decisions. It never stands in for a run on a GPU.
 *
 * It keeps what a GPU is measured to do: streams share eight hardware queues, work that waits at the head of one holds
 * up all behind it, and an event holds up nothing. It runs the library's real markers. */
#ifndef DEVLOG_TESTS_JOURNAL_FAKE_GPU_H
#define DEVLOG_TESTS_JOURNAL_FAKE_GPU_H

#include "cuda/driver.h"

#include <stdbool.h>

#define FAKE_MOST_RUNS 4096U

/* A pointer to one of these is a CUfunction, and also its CUmodule. */
struct fake_kernel {
    const char *symbol;
    bool has_statements;
    bool holds;                /* It runs until fake_finish. Any other kernel ends as soon as it starts. */
    size_t parameter_bytes[8]; /* The size of each parameter, up to the first 0. */
    bool is_from_clang;        /* Its devlog_binding has a mangled name. */

    /* The fake fills in the rest. */
    unsigned started;
    uint64_t binding[3];
    struct {
        uint64_t tag; /* What a statement would have found. */
        uint32_t grid_id;
    } runs[FAKE_MOST_RUNS];
};

/* Ends the oldest running launch of this kernel. */
void fake_finish(struct fake_kernel *kernel);

/* From now on every call gives this error. */
void fake_fail(CUresult error);

/* Resets the device with no wrapper in the way. */
CUresult fake_reset(CUdevice device);

/* While the queues are stopped no queued work starts, as between a fault and its dump. */
void fake_stop_queues(bool is_on);

/* Lets work go on that was waiting for a word in the host's memory. */
void fake_advance(void);

CUstream fake_new_stream(void);

/* Makes the handle mean another stream. */
void fake_renew_stream(CUstream stream);

/* A stream of a green context, and one of another GPU's context. Neither context is the current one. */
CUstream fake_new_green_stream(void);
CUstream fake_new_stream_on_second_gpu(void);

CUgraph fake_new_graph(void);
CUgraphNode fake_add_node(CUgraph graph, CUgraphNodeType type, struct fake_kernel *kernel, size_t count,
                          const CUgraphNode *dependencies);
void fake_free_graph(CUgraph graph);
void fake_begin_capture(CUstream stream);
CUgraph fake_end_capture(CUstream stream);

/* How many nodes the driver was given at an instantiation, markers included. */
size_t fake_node_count(CUgraphExec executable);

/* A number that is the same for two graphs if cuGraphExecUpdate would pair their nodes. */
uint64_t fake_topology(CUgraph graph);

/* The next allocation from a pool gets this address. Nothing is behind it. */
void fake_place_next(CUdeviceptr address);

/* How many pieces of work of any kind have been queued, and how many events made, since the last reset. */
unsigned fake_work_count(void);

/* Makes the next launch or request for a kernel fail. */
void fake_refuse_next(CUresult error);

/* From now on a launch does nothing and takes no lock, so that the cost of the wrappers can be measured. */
void fake_skip_launches(void);

/* While copies are held, the library's next copy to the GPU waits, as one behind a running kernel does. */
void fake_hold_copies(bool is_on);

/* How many copies have been carried out to this address. */
unsigned fake_copies_to(const void *address);

/* Opens the file that the driver was told to write its core dumps to. */
int fake_open_dump(void);

/* Whether the library has turned core dumps off. */
bool fake_dumps_were_turned_off(void);

#endif
