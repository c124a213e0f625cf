/* Gathers who made a launch or a graph's node, and with which arguments, in the form that the ring keeps.
 *
 * Any thread may make these calls, with no lock held. They make no CUDA call. */
#ifndef DEVLOG_JOURNAL_ORIGINS_H
#define DEVLOG_JOURNAL_ORIGINS_H

#include "journal/journal.h"

/* A kernel's arguments, in either of the driver's two forms. Both may be NULL. */
struct kernel_arguments {
    void **parameters;
    void **extra;
};

/* How many bytes a kernel's ring_origin takes with its arguments. It is a multiple of 8. */
static inline size_t origin_bytes(const struct kernel *kernel) {
    return sizeof(struct ring_origin) + (((size_t)kernel->argument_bytes + 7) & ~(size_t)7);
}

/* The length of an array of struct ring_origin that has that much room. */
#define ORIGIN_ROOM(kernel) (origin_bytes(kernel) / sizeof(struct ring_origin) + 1)

/* Fills in the origin of a call that has no arguments to keep, as of now. */
void origin_begin(struct ring_origin *origin, struct context *context, struct callers callers);

/* Adds the arguments behind an origin that has origin_bytes of room. */
void origin_add_arguments(struct ring_origin *origin, const struct context *context, const struct kernel *kernel,
                          struct kernel_arguments arguments);

/* Remembers who made a graph's kernel node, until the graph is instantiated. `origin` has the node's arguments. `node`
 * may be NULL. */
void origin_note_node(CUgraphNode node, const struct kernel *kernel, const struct ring_origin *origin,
                      struct callers callers);

/* Gives an origin that has a node's arguments the stacks and the time of that node's making, if they are known. */
void origin_recall_node(struct ring_origin *origin, struct context *context, CUgraphNode node,
                        const struct kernel *kernel);

#endif
