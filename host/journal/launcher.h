/* Makes a launch, enters it in the journal, and queues a checkpoint ahead of it.
 *
 * Any thread may make these calls, with no lock held. Each returns the launch's own status, and blocks as it would. */
#ifndef DEVLOG_JOURNAL_LAUNCHER_H
#define DEVLOG_JOURNAL_LAUNCHER_H

#include "journal/known_streams.h"
#include "journal/origins.h"
#include "journal/refusal.h"
#include "journal/stream_ops.h"

/* What the wrappers know of a kernel's launch, beyond what DEVLOG_LAUNCH does. */
struct launch_details {
    struct kernel_arguments arguments;
    struct known_stream stream; /* This is zeros if the stream is not known. */
    bool dependent; /* Programmatic dependent launch, by which the kernel may start before the one ahead of it ends. */
    uint32_t cluster[3]; /* These are zeros unless the launch asks for clusters. */
};

int launcher_run_kernel(struct context *context, const struct devlog_launch_call *call,
                        const struct launch_details *details);

/* Journals as a refused launch a kernel that the driver couldn't load. `symbol` may be NULL. */
void launcher_refuse_unloadable(struct context *context, const char *symbol, const struct stack *stack,
                                const struct image_targets *targets, CUresult error);

/* This is for DEVLOG_LAUNCH in a program that has no wrappers. It finds the context by the stream. */
int launcher_run_linked(const struct devlog_launch_call *call);

struct graph_launch {
    uint32_t number; /* This is 0 for a graph that devlog didn't see being instantiated. */
    uint32_t replay;
    uint64_t position;     /* Where the ring's area has the graph's nodes, or 0. */
    uint64_t branches;     /* The address of its first branch word. */
    uint32_t branch_count; /* That many words are cleared ahead of the launch. */
    uint64_t replay_tag;   /* The address of the word from which its markers take the replay, or 0. */
};

/* Of `call` this uses only the stream and the launch. */
int launcher_run_graph(struct context *context, const struct devlog_launch_call *call,
                       const struct graph_launch *graph);

#endif
