/* Keeps what the journal knows of each executable graph, and gives back its share of the ring once it is destroyed.
 *
 * One lock guards the lists, and is never held across a CUDA call. One thread at a time uses one executable. */
#ifndef DEVLOG_JOURNAL_EXECUTABLES_H
#define DEVLOG_JOURNAL_EXECUTABLES_H

#include "journal/graph_markers.h"

struct executable {
    struct executable *next;
    CUgraphExec handle;
    struct context *context;
    uint32_t number;
    uint32_t replays;

    struct graph_layout layout;
    bool is_marked;           /* It was instantiated with the markers of that layout. */
    bool has_ungated_exits;   /* A copy, a host function or an event could run behind a fault inside it. */
    bool has_ungated_kernels; /* So could a kernel, which matters only if kernels see the host's memory. */
    bool may_copy;            /* A launch of it may leave its stream on a copy engine. */

    /* Its words among the ring's branches: a pair for the tag of the replay, and then one for each branch. */
    uint32_t first_word; /* This is NO_BRANCH if it has none. */
    uint32_t pairs;
    uint32_t branch_count;
    CUevent last_launch; /* It is recorded behind each launch that uses those words. */
    uint64_t last_stream;

    struct ring_nodes *nodes; /* Its description, followed by its nodes and their origins, or NULL. */
    size_t description_bytes;
    struct node_handle *handles; /* The program's handle for each of those nodes, or NULL. */
    uint64_t position;           /* Where the description was last copied into the ring's area, or 0. */
};

static inline uint32_t executable_first_branch(const struct executable *executable) {
    return executable->first_word + 2;
}

static inline uint32_t executable_branch_room(const struct executable *executable) {
    return 2 * (executable->pairs - 1);
}

/* Returns NULL if memory ran out. It first frees the destroyed graphs whose last launches have finished. */
struct executable *executable_create(struct context *context);

/* Frees it and its words, as soon as no launch of it is unfinished. */
void executable_retire(struct executable *executable);

void executable_list(struct executable *executable, CUgraphExec handle);
struct executable *executable_find(CUgraphExec handle);

/* Retires the executable with that handle, if there is one. */
void executable_unlist(CUgraphExec handle);

/* Takes words for that many branches, if the ring has room. */
void executable_take_words(struct executable *executable, uint32_t branch_count);

/* Takes its description from a plan. `is_original` says that the program will name nodes by this plan's handles.
 * `is_followed` says that markers write the nodes' progress to its branch words. */
void executable_describe(struct executable *executable, const struct graph_plan *plan, bool is_original,
                         bool is_followed);

/* From then on only the whole graph is named. */
void executable_forget_nodes(struct executable *executable);

/* Call this once the driver has given one of its nodes these parameters. It may bind a module. */
void executable_change_node(struct executable *executable, CUgraphNode handle,
                            const CUDA_KERNEL_NODE_PARAMS_v2 *params);

/* Sees that the ring's area has the description, and will for a good while. Returns its position, or 0. */
uint64_t executable_publish(struct executable *executable);

#endif
