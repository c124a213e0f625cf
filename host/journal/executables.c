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

static size_t description_bytes(uint32_t node_count) {
    return sizeof(struct ring_nodes) + node_count * sizeof(struct ring_node);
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

void executable_describe(struct executable *executable, const struct graph_plan *plan, bool is_original) {
    const size_t bytes = plan->step_count * sizeof *plan->steps;
    const bool same_size = executable->nodes != NULL && executable->nodes->node_count == plan->step_count;
    /* Most updates change only arguments, and then the copy in the ring is still right. */
    if (same_size && memcmp(nodes_of(executable), plan->steps, bytes) == 0)
        return;
    /* The program goes on naming nodes by the first graph's handles. Only in a single chain must an update's nodes have
     * the same numbers as those. */
    if (!same_size || plan->branch_count > 1)
        executable_forget_nodes(executable);
    if (executable->nodes == NULL && (executable->nodes = malloc(description_bytes(plan->step_count))) == NULL)
        return;
    *executable->nodes = (struct ring_nodes){executable_first_branch(executable), plan->step_count};
    memcpy(nodes_of(executable), plan->steps, bytes);
    executable->branch_count = plan->branch_count;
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

void executable_change_node(struct executable *executable, CUgraphNode handle, const struct ring_kernel *kernel) {
    const struct node_handle *found = executable->handles != NULL
                                          ? bsearch(&(struct node_handle){handle, 0}, executable->handles,
                                                    executable->nodes->node_count, sizeof *found, by_handle)
                                          : NULL;
    if (executable->handles == NULL)
        executable_forget_nodes(executable);
    /* A node that isn't found is inside a child graph, which is named as a whole. */
    if (found != NULL && memcmp(&nodes_of(executable)[found->step - 1].kernel, kernel, sizeof *kernel) != 0) {
        nodes_of(executable)[found->step - 1].kernel = *kernel;
        executable->position = 0;
    }
}

uint64_t executable_publish(struct executable *executable) {
    struct context *context = executable->context;
    if (executable->nodes != NULL &&
        store_area_room(&context->store, executable->position) < context->store.ring->geometry.area_bytes / 2)
        executable->position =
            slots_add_to_area(context, executable->nodes, description_bytes(executable->nodes->node_count));
    return executable->position;
}
