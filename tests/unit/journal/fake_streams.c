/* The fake driver's contexts and streams, and the hardware queues that carry out their work. */
#include "fake_internal.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define QUEUES 8U
#define MOST_STREAMS 8192U

struct CUctx_st {
    unsigned long long id;
    int ordinal;
    CUresult error;
};

struct CUevent_st {
    struct work *after;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[3] = {{1, 0, 0}, {2, 1, 0}, {3, 0, 0}}; /* The last is a green context of the first. */
static _Thread_local CUcontext current[16];
static _Thread_local unsigned depth;

static struct {
    unsigned long long last_context_id;
    uint32_t last_grid_id;
    unsigned stream_count;
    struct CUstream_st streams[MOST_STREAMS]; /* The first is the default stream. */
    unsigned event_count;
    struct CUevent_st events[1U << 16];
    struct work *heads[QUEUES];
    struct work *tails[QUEUES];
    struct work *running;
    struct work *made;
    void *allocations[256];
    unsigned allocation_count;
} gpu = {.last_context_id = 3, .stream_count = 1, .streams = {{.id = 1, .context = contexts}}};

static bool skips_launches;

void fake_skip_launches(void) {
    skips_launches = true;
}

static CUcontext current_context(void) {
    return depth > 0 ? current[depth - 1] : contexts;
}

/* What launch_tag in the device header does. */
static uint64_t find_tag(const struct work *work) {
    const struct devlog_control *control = (const void *)(uintptr_t)work->kernel->binding[0];
    uint64_t found = 0;
    unsigned matches = 0;
    for (const struct devlog_tag *tag = control != NULL ? control->tags : NULL; tag != NULL && tag->used != 0; ++tag) {
        if (tag->shape == work->shape && ++matches == 1)
            found = (uint64_t)tag->high << 32 | tag->low;
    }
    return matches == 1 ? found : 0;
}

/* Returns false if the work can't start yet. */
static bool start(struct work *work) {
    const CUstreamBatchMemOpParams *operation = &work->operation;
    void *word = (void *)(uintptr_t)operation->writeValue.address;
    if (work->kind == WORK_WAIT && work->awaited != NULL && !work->awaited->done)
        return false;
    if (work->kind == WORK_MEMORY_OPERATION && operation->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 &&
        __atomic_load_n((uint32_t *)word, __ATOMIC_ACQUIRE) != operation->waitValue.value)
        return false;
    if (work->kind == WORK_MEMORY_OPERATION && operation->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32)
        __atomic_store_n((uint32_t *)word, operation->writeValue.value, __ATOMIC_RELEASE);
    if (work->kind == WORK_MEMORY_OPERATION && operation->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64)
        __atomic_store_n((uint64_t *)word, operation->writeValue.value64, __ATOMIC_RELEASE);
    if (work->kernel == &fake_marker_kernel && marker_is_held(&work->marker))
        return false;
    for (uint32_t thread = 0; work->kernel == &fake_marker_kernel && thread < MARKER_THREADS; ++thread)
        marker_run(&work->marker, thread, work->grid_id);
    if (work->kind == WORK_KERNEL) {
        const unsigned run = work->kernel->started++ % FAKE_MOST_RUNS;
        work->kernel->runs[run].tag = find_tag(work);
        work->kernel->runs[run].grid_id = work->grid_id;
    }
    work->started = true;
    work->done = work->kind != WORK_GRAPH && (work->kind != WORK_KERNEL || !work->kernel->holds);
    struct work **link = &gpu.running;
    while (!work->done && *link != NULL)
        link = &(*link)->next_running;
    if (!work->done)
        *link = work;
    return true;
}

static bool advance_graph(struct work *graph) {
    bool moved = false;
    graph->done = true;
    for (struct work *node = graph->nodes; node < graph->nodes + graph->node_count; ++node) {
        bool ready = !node->started;
        for (size_t i = 0; ready && i < node->dependency_count; ++i)
            ready = graph->nodes[node->dependencies[i]].done;
        moved |= ready && start(node);
        graph->done &= node->done;
    }
    return moved || graph->done;
}

static bool advance_queue(unsigned queue) {
    struct work *work = gpu.heads[queue];
    if (work == NULL ||
        (work->previous != NULL && !work->previous->done && !(work->dependent && work->previous->started)) ||
        !start(work))
        return false;
    gpu.heads[queue] = work->next_in_queue;
    return true;
}

static _Atomic bool queues_are_stopped;

void fake_stop_queues(bool is_on) {
    queues_are_stopped = is_on;
}

static void advance(void) {
    for (bool moved = contexts[0].error == CUDA_SUCCESS && !queues_are_stopped; moved;) {
        moved = false;
        for (unsigned queue = 0; queue < QUEUES; ++queue)
            moved |= advance_queue(queue);
        for (struct work **link = &gpu.running; *link != NULL;) {
            moved |= (*link)->kind == WORK_GRAPH && advance_graph(*link);
            if ((*link)->done)
                *link = (*link)->next_running;
            else
                link = &(*link)->next_running;
        }
    }
}

void fake_enter(void) {
    pthread_mutex_lock(&lock);
}

CUresult fake_leave(CUresult result) {
    advance();
    result = contexts[0].error != CUDA_SUCCESS ? contexts[0].error : result;
    pthread_mutex_unlock(&lock);
    return result;
}

struct CUstream_st *fake_stream(CUstream stream) {
    return (uintptr_t)stream <= (uintptr_t)CU_STREAM_PER_THREAD ? gpu.streams : stream;
}

uint32_t fake_next_grid_id(void) {
    return ++gpu.last_grid_id;
}

struct work *fake_queue(CUstream handle, struct work work) {
    struct CUstream_st *stream = fake_stream(handle);
    const unsigned queue = stream->id % QUEUES;
    struct work *copy = malloc(sizeof *copy);
    if (copy == NULL)
        abort();
    *copy = work;
    copy->previous = stream->last;
    copy->next_made = gpu.made;
    *(gpu.heads[queue] != NULL ? &gpu.tails[queue]->next_in_queue : &gpu.heads[queue]) = copy;
    return gpu.made = gpu.tails[queue] = stream->last = copy;
}

struct work fake_kernel_work(const CUDA_KERNEL_NODE_PARAMS_v2 *params) {
    struct work work = {.kind = WORK_KERNEL,
                        .kernel = (struct fake_kernel *)params->func,
                        .shape = devlog_shape_key(params->gridDimX, params->gridDimY, params->gridDimZ,
                                                  params->blockDimX, params->blockDimY, params->blockDimZ)};
    if (work.kernel == &fake_marker_kernel)
        work.marker = *(const struct marker *)params->kernelParams[0];
    return work;
}

void fake_finish(struct fake_kernel *kernel) {
    fake_enter();
    struct work *work = gpu.running;
    while (work != NULL && work->kernel != kernel)
        work = work->next_running;
    if (work == NULL)
        abort();
    work->done = true;
    fake_leave(CUDA_SUCCESS);
}

void fake_fail(CUresult error) {
    fake_enter();
    contexts[0].error = error;
    fake_leave(CUDA_SUCCESS);
}

void fake_advance(void) {
    fake_enter();
    fake_leave(CUDA_SUCCESS);
}

static CUstream new_stream(CUcontext context, bool is_green) {
    fake_enter();
    struct CUstream_st *stream = &gpu.streams[gpu.stream_count++ % MOST_STREAMS];
    *stream = (struct CUstream_st){.id = gpu.stream_count, .context = context, .is_green = is_green};
    fake_leave(CUDA_SUCCESS);
    return stream;
}

CUstream fake_new_stream(void) {
    return new_stream(contexts, false);
}

void fake_renew_stream(CUstream stream) {
    stream->id += MOST_STREAMS;
}

CUstream fake_new_green_stream(void) {
    return new_stream(contexts, true);
}

CUstream fake_new_stream_on_second_gpu(void) {
    return new_stream(contexts + 1, false);
}

unsigned fake_work_count(void) {
    fake_enter();
    unsigned count = gpu.event_count;
    for (const struct work *work = gpu.made; work != NULL; work = work->next_made)
        ++count;
    fake_leave(CUDA_SUCCESS);
    return count;
}

unsigned fake_copies_to(const void *address) {
    unsigned count = 0;
    fake_enter();
    for (const struct work *work = gpu.made; work != NULL; work = work->next_made) {
        count += work->done && work->kind == WORK_COPY && work->destination == address;
        for (size_t i = 0; i < work->node_count; ++i)
            count += address == NULL && work->nodes[i].done && work->nodes[i].kind == WORK_COPY;
    }
    fake_leave(CUDA_SUCCESS);
    return count;
}

CUresult fake_reset(CUdevice device) {
    (void)device;
    fake_enter();
    for (struct work *next; gpu.made != NULL; gpu.made = next) {
        next = gpu.made->next_made;
        free(gpu.made->nodes);
        free(gpu.made);
    }
    memset(gpu.heads, 0, sizeof gpu.heads);
    memset(gpu.events, 0, gpu.event_count * sizeof *gpu.events);
    while (gpu.allocation_count > 0)
        free(gpu.allocations[--gpu.allocation_count]);
    gpu.running = gpu.streams[0].last = NULL;
    gpu.stream_count = 1;
    gpu.event_count = 0;
    contexts[0] = (struct CUctx_st){++gpu.last_context_id, 0, CUDA_SUCCESS};
    contexts[1].id = ++gpu.last_context_id;
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuDevicePrimaryCtxReset, (CUdevice device)) {
    return fake_reset(device);
}

FAKE_ENTRY(cuCtxGetCurrent, (CUcontext * context)) {
    *context = current_context();
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuCtxPushCurrent_v2, (CUcontext context)) {
    current[depth++] = context;
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuCtxPopCurrent_v2, (CUcontext * context)) {
    *context = current[--depth];
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuCtxGetDevice, (CUdevice * device)) {
    fake_enter();
    *device = current_context()->ordinal;
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuCtxGetId, (CUcontext context, unsigned long long *id)) {
    fake_enter();
    *id = (context != NULL ? context : current_context())->id;
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuDeviceGetAttribute, (int *value, CUdevice_attribute which, CUdevice device)) {
    (void)device;
    *value = which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT       ? 1
             : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 12
             : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 0
             : which == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS   ? 0
                                                                     : 1024;
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuMemAlloc_v2, (CUdeviceptr * address, size_t bytes)) {
    fake_enter();
    *address = (uintptr_t)(gpu.allocations[gpu.allocation_count++] = calloc(1, bytes));
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuMemHostAlloc, (void **address, size_t bytes, unsigned flags)) {
    (void)flags;
    static char pinned[4096];
    *address = pinned;
    return bytes <= sizeof pinned ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

FAKE_ENTRY(cuPointerGetAttributes, (unsigned count, CUpointer_attribute *which, void **values, CUdeviceptr address)) {
    (void)count, (void)which;
    fake_enter();
    for (unsigned i = 0; i < gpu.allocation_count; ++i)
        *(unsigned *)values[0] |= (uintptr_t)gpu.allocations[i] == address ? CU_MEMORYTYPE_DEVICE : 0;
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuMemHostGetDevicePointer_v2, (CUdeviceptr * address, void *pointer, unsigned flags)) {
    (void)flags;
    *address = (uintptr_t)pointer;
    return CUDA_SUCCESS;
}

static struct held_copy {
    bool is_on;
    CUstream stream; /* This is NULL until a copy waits. */
    void *to;
    const void *from;
    size_t bytes;
} held;

void fake_hold_copies(bool is_on) {
    fake_enter();
    if (held.stream != NULL)
        memcpy(held.to, held.from, held.bytes);
    held = (struct held_copy){.is_on = is_on};
    fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, size_t bytes, CUstream stream)) {
    fake_enter();
    if (held.is_on)
        held = (struct held_copy){true, stream, (void *)(uintptr_t)to, from, bytes};
    else
        memcpy((void *)(uintptr_t)to, from, bytes);
    return fake_leave(CUDA_SUCCESS);
}

/* The library's stream for transfers has a priority. Its copies are made at once. */
FAKE_ENTRY(cuMemcpyDtoHAsync_v2, (void *to, CUdeviceptr from, size_t bytes, CUstream stream)) {
    fake_enter();
    if (fake_stream(stream)->has_priority)
        memcpy(to, (const void *)(uintptr_t)from, bytes);
    else
        fake_queue(stream, (struct work){.kind = WORK_COPY, .destination = to});
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuStreamCreateWithPriority, (CUstream * stream, unsigned flags, int priority)) {
    (void)flags;
    *stream = new_stream(current_context(), false);
    (*stream)->has_priority = priority != 0;
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuStreamGetId, (CUstream stream, unsigned long long *id)) {
    fake_enter();
    *id = fake_stream(stream)->id;
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuStreamGetCtx_v2, (CUstream handle, CUcontext *context, void **green)) {
    fake_enter();
    const struct CUstream_st *stream = fake_stream(handle);
    *context = stream == gpu.streams ? current_context() : stream->context;
    *green = stream->is_green || *context == contexts + 2 ? contexts + 2 : NULL;
    *context = *green != NULL ? contexts : *context;
    return fake_leave(CUDA_SUCCESS);
}

static CUresult outcome(const struct work *work) {
    return work == NULL || work->done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

FAKE_ENTRY(cuStreamQuery, (CUstream stream)) {
    fake_enter();
    return fake_leave(stream != NULL && stream == held.stream ? CUDA_ERROR_NOT_READY
                                                              : outcome(fake_stream(stream)->last));
}

/* A wait that would block gives CUDA_ERROR_NOT_READY instead. */
FAKE_ENTRY(cuCtxSynchronize, (void)) {
    fake_enter();
    return fake_leave(outcome(gpu.running));
}

FAKE_ENTRY(cuEventCreate, (CUevent * event, unsigned flags)) {
    (void)flags;
    fake_enter();
    *event = &gpu.events[gpu.event_count++];
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuEventRecord, (CUevent event, CUstream stream)) {
    fake_enter();
    event->after = fake_stream(stream)->last;
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuEventQuery, (CUevent event)) {
    fake_enter();
    return fake_leave(outcome(event->after));
}

FAKE_ENTRY(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags)) {
    (void)flags;
    fake_enter();
    fake_queue(stream, (struct work){.kind = WORK_WAIT, .awaited = event->after});
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuStreamBatchMemOp_v2,
           (CUstream stream, unsigned count, CUstreamBatchMemOpParams *operations, unsigned flags)) {
    (void)flags;
    fake_enter();
    for (unsigned i = 0; i < count; ++i)
        fake_queue(stream, (struct work){.kind = WORK_MEMORY_OPERATION, .operation = operations[i]});
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuStreamGetCaptureInfo_v2, (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                       const CUgraphNode **newest, size_t *count)) {
    (void)id, (void)graph;
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (skips_launches)
        return CUDA_SUCCESS;
    fake_enter();
    if (newest != NULL) {
        *newest = &fake_stream(stream)->last_captured;
        *count = **newest != NULL;
    }
    *status = fake_stream(stream)->capture != NULL ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return fake_leave(CUDA_SUCCESS);
}

FAKE_ENTRY(cuLaunchKernelEx, (const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra)) {
    (void)extra;
    if (skips_launches)
        return CUDA_SUCCESS;
    const CUDA_KERNEL_NODE_PARAMS_v2 params = {function,          config->gridDimX,          config->gridDimY,
                                               config->gridDimZ,  config->blockDimX,         config->blockDimY,
                                               config->blockDimZ, .kernelParams = parameters};
    fake_enter();
    const CUresult refusal = config->blockDimX > 1024 ? CUDA_ERROR_INVALID_VALUE : fake_take_refusal();
    if (refusal != CUDA_SUCCESS)
        return fake_leave(refusal);
    struct work work = fake_kernel_work(&params);
    work.dependent = config->numAttrs > 0;
    if (fake_stream(config->hStream)->capture != NULL)
        fake_capture(fake_stream(config->hStream), &params);
    else
        fake_queue(config->hStream, work)->grid_id = fake_next_grid_id();
    return fake_leave(CUDA_SUCCESS);
}
