/* Wraps the life of an executable graph: it is instantiated, updated, launched and destroyed. */
#include "base/buffer.h"
#include "journal/graph_writes.h"
#include "journal/launcher.h"
#include "journal/writes.h"
#include "preload/entry_points.h"
#include "session/session.h"

#include <stdlib.h>

struct executable {
    struct executable *next;
    CUgraphExec handle;
    struct context *context;
    uint32_t number;
    uint32_t replays;
    uint32_t outline; /* A ring_graph with no nodes, for when its nodes are unknown. */
    bool described;   /* Whether words.description tells the truth. */
    struct graph_words words;
    struct graph_plan plan; /* As it was instantiated, or last updated. */
};

/* The lock guards only the list. As with the driver, one graph is used by one thread at a time. */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct executable *list;
static atomic_uint graph_count;

static struct executable *find(CUgraphExec handle, bool unlist) {
    pthread_mutex_lock(&list_lock);
    struct executable **link = &list;
    while (*link != NULL && (*link)->handle != handle)
        link = &(*link)->next;
    struct executable *found = *link;
    if (found != NULL && unlist)
        *link = found->next;
    pthread_mutex_unlock(&list_lock);
    return found;
}

static void discard(struct executable *executable) {
    if (executable == NULL)
        return;
    graph_plan_free(&executable->plan);
    free(executable->words.tagged);
    free(executable);
}

/* Returns where the plan's description is in the heap, or 0. Many updates change only arguments, and add nothing. */
static uint32_t describe(const struct executable *executable, const struct graph_plan *plan) {
    struct buffer bytes = {0};
    buffer_add(&bytes, &(struct ring_graph){executable->number, plan->step_count}, sizeof(struct ring_graph));
    for (uint32_t i = 0; i < plan->step_count; ++i) {
        struct ring_node node = plan->steps[i].node;
        node.graph = executable->number;
        node.branch += executable->words.first_branch;
        buffer_add(&bytes, &node, sizeof node);
    }
    const void *old = ring_heap_object(executable->context->store.ring, executable->words.description, bytes.size);
    const uint32_t offset = bytes.failed ? 0
                            : old != NULL && memcmp(old, bytes.bytes, bytes.size) == 0
                                ? executable->words.description
                                : launches_add_to_heap(executable->context, bytes.bytes, bytes.size);
    buffer_free(&bytes);
    return offset;
}

static bool claim_words(struct executable *executable) {
    const struct graph_plan *plan = &executable->plan;
    struct graph_words *words = &executable->words;
    words->step_count = plan->step_count;
    words->branch_count = plan->branch_count;
    words->first_branch = launches_claim_branches(executable->context, plan->branch_count);
    words->tagged = calloc(plan->step_count, sizeof *words->tagged);
    if (words->first_branch == NO_BRANCH || words->tagged == NULL)
        return false;
    for (uint32_t i = 0; i < plan->branch_count; ++i)
        words->tags[i] = NO_TAG;
    for (uint32_t i = 0; i < plan->step_count; ++i) {
        uint32_t *tag = &words->tags[plan->steps[i].node.branch];
        words->tagged[i] = plan->steps[i].has_statements;
        if (words->tagged[i] && *tag == NO_TAG)
            *tag = launches_claim_graph_tag(executable->context);
    }
    words->description = describe(executable, plan);
    return words->description != 0;
}

/* An instantiation or an update that is under way. */
struct change {
    struct executable *executable;
    struct graph_plan plan;
    uint32_t description;
    struct added_nodes added;
};

static struct change begin_instantiation(CUgraph graph, unsigned long long flags) {
    struct context *context = session_start_context();
    struct executable *executable = context != NULL ? calloc(1, sizeof *executable) : NULL;
    struct change change = {.executable = executable};
    if (executable == NULL)
        return change;
    executable->context = context;
    executable->number = ++graph_count;
    executable->outline =
        launches_add_to_heap(context, &(struct ring_graph){executable->number, 0}, sizeof(struct ring_graph));
    graph_plan_make(&executable->plan, context, graph);
    executable->described = executable->plan.followable && (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) == 0 &&
                            claim_words(executable) &&
                            graph_writes_add(&change.added, context, graph, &executable->plan, &executable->words);
    if (!executable->described)
        executable->words.step_count = executable->words.branch_count = 0;
    return change;
}

/* Returns whether to try again, because the writes may be what the driver refused. */
static bool end_instantiation(struct change *change, CUresult result, const CUgraphExec *handle) {
    struct executable *executable = change->executable;
    const bool had_writes = change->added.count > 0;
    graph_writes_remove(&change->added);
    if (result != CUDA_SUCCESS && had_writes) {
        executable->described = false;
        executable->words.step_count = executable->words.branch_count = 0;
        return true;
    }
    if (result != CUDA_SUCCESS || executable == NULL) {
        discard(executable);
        return false;
    }
    executable->handle = *handle;
    discard(find(*handle, true)); /* One that went with its context. */
    pthread_mutex_lock(&list_lock);
    executable->next = list;
    list = executable;
    pthread_mutex_unlock(&list_lock);
    return false;
}

#define INSTANTIATE(handle, graph, flags, call)                                                                        \
    struct change change = begin_instantiation(graph, flags);                                                          \
    CUresult result;                                                                                                   \
    do                                                                                                                 \
        result = (call);                                                                                               \
    while (end_instantiation(&change, result, handle));                                                                \
    return result

CUresult wrap_instantiate_2(CUgraphExec *handle, CUgraph graph, CUgraphNode *bad_node, char *log, size_t size) {
    INSTANTIATE(handle, graph, 0, REAL(instantiate_2)(handle, graph, bad_node, log, size));
}

CUresult wrap_instantiate_flags(CUgraphExec *handle, CUgraph graph, unsigned long long flags) {
    INSTANTIATE(handle, graph, flags, REAL(instantiate_flags)(handle, graph, flags));
}

CUresult wrap_instantiate_params(CUgraphExec *handle, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *params) {
    INSTANTIATE(handle, graph, params != NULL ? params->flags : 0, REAL(instantiate_params)(handle, graph, params));
}

CUresult wrap_instantiate_params_pt(CUgraphExec *handle, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *params) {
    INSTANTIATE(handle, graph, params != NULL ? params->flags : 0, REAL(instantiate_params_pt)(handle, graph, params));
}

/* The new graph gets the same writes, so that its topology still matches. One that differs is refused either way. */
static struct change begin_update(CUgraphExec handle, CUgraph graph) {
    struct executable *executable = find(handle, false);
    struct change change = {.executable = executable};
    if (executable == NULL)
        return change;
    graph_plan_make(&change.plan, executable->context, graph);
    struct graph_words words = executable->words;
    if (!change.plan.followable || change.plan.step_count != words.step_count ||
        change.plan.branch_count != words.branch_count)
        return change;
    change.description = describe(executable, &change.plan);
    words.description = change.description != 0 ? change.description : words.description;
    graph_writes_add(&change.added, executable->context, graph, &change.plan, &words);
    return change;
}

static CUresult end_update(struct change *change, CUresult result) {
    struct executable *executable = change->executable;
    graph_writes_remove(&change->added);
    if (result == CUDA_SUCCESS && executable != NULL) {
        executable->described = change->description != 0;
        executable->words.description = executable->described ? change->description : executable->words.description;
        /* The program goes on naming nodes by the first graph's handles. */
        for (uint32_t i = 0; executable->described && i < change->plan.step_count; ++i)
            executable->plan.steps[i].node = change->plan.steps[i].node;
    }
    graph_plan_free(&change->plan);
    return result;
}

CUresult wrap_update(CUgraphExec handle, CUgraph graph, CUgraphNode *bad_node, CUgraphExecUpdateResult *outcome) {
    struct change change = begin_update(handle, graph);
    return end_update(&change, REAL(update)(handle, graph, bad_node, outcome));
}

CUresult wrap_update_2(CUgraphExec handle, CUgraph graph, CUgraphExecUpdateResultInfo *outcome) {
    struct change change = begin_update(handle, graph);
    return end_update(&change, REAL(update_2)(handle, graph, outcome));
}

/* A node that gets another kernel or shape would be misnamed, so from then on only the whole graph is named. */
static CUresult node_changed(CUgraphExec handle, CUgraphNode node, void *kernel,
                             const CUDA_KERNEL_NODE_PARAMS_v1 *shape) {
    struct executable *executable = find(handle, false);
    if (executable == NULL)
        return CUDA_SUCCESS;
    const uint32_t name = launches_learn(executable->context, kernel, "(unknown kernel)").name;
    const struct ring_kernel now = {name,
                                    {shape->gridDimX, shape->gridDimY, shape->gridDimZ},
                                    {shape->blockDimX, shape->blockDimY, shape->blockDimZ},
                                    shape->sharedMemBytes};
    for (uint32_t i = 0; executable->described && i < executable->plan.step_count; ++i) {
        const struct plan_step *step = &executable->plan.steps[i];
        if (step->handle == node)
            executable->described = memcmp(&step->node.kernel, &now, sizeof now) == 0;
    }
    return CUDA_SUCCESS;
}

CUresult wrap_set_kernel(CUgraphExec handle, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *params) {
    const CUresult result = REAL(set_kernel)(handle, node, params);
    return result == CUDA_SUCCESS ? node_changed(handle, node, params->func, params) : result;
}

/* Each later form of a kernel node's parameters begins with the one before. */
CUresult wrap_set_kernel_2(CUgraphExec handle, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *params) {
    const CUresult result = REAL(set_kernel_2)(handle, node, params);
    return result == CUDA_SUCCESS ? node_changed(handle, node, graph_kernel_handle(params), (const void *)params)
                                  : result;
}

CUresult wrap_set_node(CUgraphExec handle, CUgraphNode node, void *params) {
    /* CUgraphNodeParams, which toolkits before 12.2 lack. */
    const struct {
        CUgraphNodeType type;
        int reserved[3];
        CUDA_KERNEL_NODE_PARAMS_v2 kernel;
    } *any = params;
    const CUresult result = REAL(set_node)(handle, node, params);
    return result == CUDA_SUCCESS && any->type == CU_GRAPH_NODE_TYPE_KERNEL
               ? node_changed(handle, node, graph_kernel_handle(&any->kernel), (const void *)&any->kernel)
               : result;
}

CUresult wrap_destroy_exec(CUgraphExec handle) {
    discard(find(handle, true));
    return REAL(destroy_exec)(handle);
}

struct arguments {
    enum entry_point entry;
    CUgraphExec handle;
    CUstream stream;
};

static int call_driver(void *user) {
    const struct arguments *arguments = user;
    return (int)((graph_launch_function *)entry_real(arguments->entry))(arguments->handle, arguments->stream);
}

static CUresult journal(struct arguments *arguments) {
    entry_real(arguments->entry); /* Finding it takes the loader's lock, so that is done ahead of the journal's. */
    struct context *context = session_start_context();
    if (context == NULL)
        return (CUresult)call_driver(arguments);
    struct executable *executable = find(arguments->handle, false);
    struct journal_write ahead[DRIVER_MAX_WRITES];
    struct graph_launch graph = {.ahead = ahead};
    if (executable != NULL && executable->context == context) {
        const struct graph_words *words = &executable->words;
        graph.replay = ++executable->replays & ~RING_TAG_NODE;
        graph.description = executable->described ? words->description : executable->outline;
        /* What a graph writes is constant, so its branches are cleared and its replay is counted from outside it. */
        for (uint32_t i = 0; i < words->branch_count; ++i) {
            ahead[graph.ahead_count++] = writes_set_branch(context, words->first_branch + i, 0);
            if (words->tags[i] != NO_TAG)
                ahead[graph.ahead_count++] = writes_set_tag_high(context, words->tags[i], RING_TAG_NODE | graph.replay);
        }
    }
    const struct devlog_launch_call call = {
        .stream = stream_meant(arguments->stream, arguments->entry == ENTRY_graph_launch_pt),
        .launch = call_driver,
        .context = arguments};
    return (CUresult)launcher_run_graph(context, &call, &graph);
}

CUresult wrap_graph_launch(CUgraphExec handle, CUstream stream) {
    return journal(&(struct arguments){ENTRY_graph_launch, handle, stream});
}

CUresult wrap_graph_launch_pt(CUgraphExec handle, CUstream stream) {
    return journal(&(struct arguments){ENTRY_graph_launch_pt, handle, stream});
}
