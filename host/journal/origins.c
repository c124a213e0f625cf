/* Gathers who made a launch or a graph's node, and with which arguments, in the form that the ring keeps. */
#include "journal/origins.h"

#include "base/hash.h"
#include "cuda/build_variant.h"
#include "journal/allocations.h"
#include "journal/ring_stacks.h"

#include <string.h>

#define NODE_SET_BITS 13U
#define NODE_WAYS 8U
#define MOST_EXTRA_OPTIONS 8U

void origin_begin(struct ring_origin *origin, struct context *context, struct callers callers) {
    if (context->launches->memory == NULL && build_variant_wrapped)
        allocations_mirror(context);
    *origin = (struct ring_origin){.stack = ring_stacks_offset(context, callers.stack),
                                   .forward_stack = ring_stacks_offset(context, callers.forward),
                                   .clock = atomic_load_explicit(&allocations_clock, memory_order_relaxed)};
}

static bool copy_buffer(uint8_t *to, size_t bytes, void *const *extra) {
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (unsigned i = 0; i < 2 * MOST_EXTRA_OPTIONS && extra[i] != CU_LAUNCH_PARAM_END; i += 2) {
        buffer = extra[i] == CU_LAUNCH_PARAM_BUFFER_POINTER ? extra[i + 1] : buffer;
        size = extra[i] == CU_LAUNCH_PARAM_BUFFER_SIZE ? extra[i + 1] : size;
    }
    if (buffer == NULL || size == NULL || *size < bytes)
        return false;
    memcpy(to, buffer, bytes);
    return true;
}

static bool copy_each(uint8_t *to, const struct ring_parameter *layout, uint32_t count, void *const *values) {
    for (uint32_t i = 0; i < count; ++i) {
        if (values[i] == NULL)
            return false;
        /* With a constant size the copy is one instruction, and nearly every parameter has one of these two. */
        if (layout[i].bytes == 8)
            memcpy(to + layout[i].offset, values[i], 8);
        else if (layout[i].bytes == 4)
            memcpy(to + layout[i].offset, values[i], 4);
        else
            memcpy(to + layout[i].offset, values[i], layout[i].bytes);
    }
    return true;
}

void origin_add_arguments(struct ring_origin *origin, const struct context *context, const struct kernel *kernel,
                          struct kernel_arguments arguments) {
    if (kernel->parameters == 0)
        return;
    uint8_t *to = (uint8_t *)(origin + 1);
    const void *layout = context->store.ring->heap + kernel->parameters + sizeof(uint32_t);
    /* The gaps between parameters must not carry what was on this thread's stack into the ring. */
    memset(to, 0, origin_bytes(kernel) - sizeof *origin);
    const bool copied = arguments.parameters != NULL
                            ? copy_each(to, layout, kernel->parameter_count, arguments.parameters)
                        : arguments.extra != NULL ? copy_buffer(to, kernel->argument_bytes, arguments.extra)
                                                  : kernel->parameter_count == 0;
    if (copied) {
        origin->parameters = kernel->parameters;
        origin->bytes = kernel->argument_bytes;
    }
}

/* Nothing tells when a node is destroyed, so these are a cache in which the oldest of a set gives way. */
struct made_node {
    CUgraphNode handle;
    uint64_t contents; /* A hash of its kernel and arguments, since a later node may get the same handle. */
    uint64_t clock;
    struct callers callers;
};

static pthread_mutex_t nodes_lock = PTHREAD_MUTEX_INITIALIZER;
static struct made_node made_nodes[1U << NODE_SET_BITS][NODE_WAYS];

static struct made_node *set_of(CUgraphNode node) {
    return made_nodes[(uintptr_t)node * UINT64_C(0x9e3779b97f4a7c15) >> (64 - NODE_SET_BITS)];
}

/* Returns the index of the node in its set, or else that of the set's last place. */
static unsigned way_of(const struct made_node *set, CUgraphNode node) {
    unsigned way = 0;
    while (way < NODE_WAYS - 1 && set[way].handle != node)
        ++way;
    return way;
}

static uint64_t contents_of(const struct kernel *kernel, const struct ring_origin *origin) {
    return hash_text((uintptr_t)kernel->function, (const char *)(origin + 1), origin->bytes);
}

void origin_note_node(CUgraphNode node, const struct kernel *kernel, const struct ring_origin *origin,
                      struct callers callers) {
    if (node == NULL)
        return;
    const struct made_node made = {node, contents_of(kernel, origin), origin->clock, callers};
    struct made_node *set = set_of(node);
    pthread_mutex_lock(&nodes_lock);
    memmove(set + 1, set, way_of(set, node) * sizeof *set);
    *set = made;
    pthread_mutex_unlock(&nodes_lock);
}

void origin_recall_node(struct ring_origin *origin, struct context *context, CUgraphNode node,
                        const struct kernel *kernel) {
    const struct made_node *set = set_of(node);
    pthread_mutex_lock(&nodes_lock);
    const struct made_node made = set[way_of(set, node)];
    pthread_mutex_unlock(&nodes_lock);
    if (made.handle != node || made.contents != contents_of(kernel, origin))
        return;
    origin->stack = ring_stacks_offset(context, made.callers.stack);
    origin->forward_stack = ring_stacks_offset(context, made.callers.forward);
    origin->clock = made.clock;
}
