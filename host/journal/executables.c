/* Keeps what the journal knows of each executable graph. */
#include "journal/executables.h"

#include "journal/slots.h"
#include "journal/tracks.h"

#include <stdlib.h>
#include <string.h>

#define BUCKETS 1021U

struct node_handle {
    CUgraphNode handle;
    uint32_t step;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct executable *buckets[BUCKETS];
static struct executable *retired;

static bool is_running(const struct executable *executable) {
    if (executable->last_launch == NULL || !context_present(executable->context) || executable->context->dead)
        return false;
    const CUstreamCaptureMode mode = driver_enter(executable->context->handle);
    const CUresult result = driver.query_event(executable->last_launch);
    if (result == CUDA_SUCCESS) {
        driver.destroy_event(executable->last_launch);
        /* The journal must know that too, or it would read another graph's progress as this one's. */
        tracks_poll(executable->context);
    }
    driver_leave(mode);
    return result == CUDA_ERROR_NOT_READY;
}

void executable_retire(struct executable *executable) {
    executable_forget_nodes(executable);
    if (is_running(executable)) {
        pthread_mutex_lock(&lock);
        executable->next = retired;
        retired = executable;
        pthread_mutex_unlock(&lock);
        return;
    }
    if (executable->first_word != NO_BRANCH)
        slots_free_branches(executable->context, executable->first_word, executable->pairs);
    --executable->context->launches->graphs_served;
    free(executable->layout.tagged);
    free(executable->layout.gated);
    free(executable);
}

struct executable *executable_create(struct context *context) {
    pthread_mutex_lock(&lock);
    struct executable *waiting = retired;
    retired = NULL;
    pthread_mutex_unlock(&lock);
    for (struct executable *next; waiting != NULL; waiting = next) {
        next = waiting->next;
        executable_retire(waiting);
    }
    struct executable *executable = malloc(sizeof *executable);
    if (executable != NULL) {
        *executable = (struct executable){.context = context, .first_word = NO_BRANCH};
        ++context->launches->graphs_served;
    }
    return executable;
}

static struct executable *find(CUgraphExec handle, bool unlist) {
    pthread_mutex_lock(&lock);
    struct executable **link = &buckets[(uintptr_t)handle % BUCKETS];
    while (*link != NULL && (*link)->handle != handle)
        link = &(*link)->next;
    struct executable *found = *link;
    if (found != NULL && unlist)
        *link = found->next;
    pthread_mutex_unlock(&lock);
    return found;
}

struct executable *executable_find(CUgraphExec handle) {
    return find(handle, false);
}

void executable_unlist(CUgraphExec handle) {
    struct executable *executable = find(handle, true);
    if (executable != NULL)
        executable_retire(executable);
}

void executable_list(struct executable *executable, CUgraphExec handle) {
    executable_unlist(handle); /* A graph that went with its context may have had this handle. */
    executable->handle = handle;
    pthread_mutex_lock(&lock);
    executable->next = buckets[(uintptr_t)handle % BUCKETS];
    buckets[(uintptr_t)handle % BUCKETS] = executable;
    pthread_mutex_unlock(&lock);
}

void executable_take_words(struct executable *executable, uint32_t branch_count) {
    executable->pairs = 1 + (branch_count + 1) / 2;
    executable->first_word = slots_take_branches(executable->context, executable->pairs);
}

static struct ring_node *nodes_of(const struct executable *executable) {
    return (struct ring_node *)(void *)(executable->nodes + 1);
}

static int by_handle(const void *a, const void *b) {
    const uintptr_t first = (uintptr_t)((const struct node_handle *)a)->handle;
    const uintptr_t second = (uintptr_t)((const struct node_handle *)b)->handle;
    return (first > second) - (first < second);
}

static void keep_handles(struct executable *executable, const struct graph_plan *plan) {
    executable->handles = calloc(plan->step_count, sizeof *executable->handles);
    for (uint32_t i = 0; executable->handles != NULL && i < plan->node_count; ++i) {
        if (plan->nodes[i].step != 0)
            executable->handles[plan->nodes[i].step - 1] =
                (struct node_handle){plan->nodes[i].handle, plan->nodes[i].step};
    }
    if (executable->handles != NULL)
        qsort(executable->handles, plan->step_count, sizeof *executable->handles, by_handle);
}

/* Whether the plan has the same kernels in the same places as the description. */
static bool has_same_nodes(const struct executable *executable, const struct graph_plan *plan) {
    for (uint32_t i = 0; i < plan->step_count; ++i) {
        struct ring_node node = nodes_of(executable)[i];
        node.origin = plan->steps[i].origin;
        if (memcmp(&node, &plan->steps[i], sizeof node) != 0)
            return false;
    }
    return true;
}

/* A description must last in the ring's area while its launches run, so origins get only a share of that. */
static size_t most_bytes_with_origins(const struct executable *executable) {
    return executable->context->store.ring->geometry.area_bytes / 4;
}

static struct buffer describe(const struct executable *executable, const struct graph_plan *plan, bool is_followed) {
    const struct ring_nodes head = {is_followed ? executable_first_branch(executable) : RING_NO_BRANCHES,
                                    plan->step_count};
    const size_t first_origin = sizeof head + plan->step_count * sizeof *plan->steps;
    const bool fits = !plan->origins.failed && first_origin + plan->origins.size <= most_bytes_with_origins(executable);
    struct buffer description = {0};
    buffer_add(&description, &head, sizeof head);
    for (uint32_t i = 0; i < plan->step_count; ++i) {
        struct ring_node node = plan->steps[i];
        node.origin = fits && node.origin != 0 ? first_origin + node.origin - 1 : 0;
        node.flags |= is_followed ? 0 : RING_NODE_UNMARKED;
        buffer_add(&description, &node, sizeof node);
    }
    if (fits)
        buffer_add(&description, plan->origins.bytes, plan->origins.size);
    return description;
}

void executable_describe(struct executable *executable, const struct graph_plan *plan, bool is_original,
                         bool is_followed) {
    struct buffer description = describe(executable, plan, is_followed);
    const bool is_usable = !description.failed && plan->step_count > 0 && plan->step_count <= RING_MAX_NODES;
    /* The program goes on naming nodes by the first graph's handles. An update's nodes have the same numbers as those
     * only in a single chain, or if nothing but arguments has changed. */
    if (!is_usable || executable->nodes == NULL || executable->nodes->node_count != plan->step_count ||
        (plan->branch_count > 1 && !has_same_nodes(executable, plan)))
        executable_forget_nodes(executable);
    if (!is_usable || (executable->nodes != NULL && executable->description_bytes == description.size &&
                       memcmp(executable->nodes, description.bytes, description.size) == 0)) {
        buffer_free(&description);
        return;
    }
    free(executable->nodes);
    executable->nodes = (struct ring_nodes *)(void *)description.bytes;
    executable->description_bytes = description.size;
    executable->branch_count = is_followed ? plan->branch_count : 0;
    executable->position = 0;
    if (is_original)
        keep_handles(executable, plan);
}

void executable_forget_nodes(struct executable *executable) {
    free(executable->nodes);
    free(executable->handles);
    executable->nodes = NULL;
    executable->handles = NULL;
    executable->position = 0;
}

/* Returns where in the description the node's new origin can go, which is over its old one if it fits, or 0. */
static uint64_t make_room(struct executable *executable, uint64_t old, size_t bytes) {
    const struct ring_origin *origin = (const void *)((const char *)executable->nodes + old);
    if (old != 0 && (sizeof *origin + origin->bytes + 7) / 8 * 8 >= bytes)
        return old;
    const size_t end = executable->description_bytes;
    struct ring_nodes *grown =
        end + bytes <= most_bytes_with_origins(executable) ? realloc(executable->nodes, end + bytes) : NULL;
    if (grown == NULL)
        return 0;
    executable->nodes = grown;
    executable->description_bytes += bytes;
    return end;
}

void executable_change_node(struct executable *executable, CUgraphNode handle,
                            const CUDA_KERNEL_NODE_PARAMS_v2 *params) {
    struct ring_kernel kernel;
    struct buffer origin = {0};
    graph_describe_kernel(executable->context, NULL, params, true, &kernel, &origin);
    const struct node_handle *found = executable->handles != NULL
                                          ? bsearch(&(struct node_handle){handle, 0}, executable->handles,
                                                    executable->nodes->node_count, sizeof *found, by_handle)
                                          : NULL;
    if (executable->handles == NULL)
        executable_forget_nodes(executable);
    /* A node that isn't found is inside a child graph, which is named as a whole. */
    if (found != NULL) {
        const uint64_t at =
            origin.failed ? 0 : make_room(executable, nodes_of(executable)[found->step - 1].origin, origin.size);
        if (at != 0)
            memcpy((char *)executable->nodes + at, origin.bytes, origin.size);
        nodes_of(executable)[found->step - 1].origin = at;
        nodes_of(executable)[found->step - 1].kernel = kernel;
        executable->position = 0;
    }
    buffer_free(&origin);
}

uint64_t executable_publish(struct executable *executable) {
    struct context *context = executable->context;
    if (executable->nodes != NULL &&
        store_area_room(&context->store, executable->position) < context->store.ring->geometry.area_bytes / 2)
        executable->position = slots_add_to_area(context, executable->nodes, executable->description_bytes);
    return executable->position;
}
