/* Makes a context: its ring, and its writers' control block. */
#include "context/setup.h"

#include "context/calibrate.h"
#include "context/host_threads.h"
#include "context/site_overflow.h"
#include "process/process_dir.h"
#include "ring/mailbox.h"

#include <devlog/detail/filter_layout.h>

#include <stdlib.h>
#include <sys/statvfs.h>

#define NO_MEMORY "there is no memory to start logging"
#define HIGHEST_PRIORITY (-100) /* The driver clamps it. */
#define SMALLEST_AREA_BYTES (UINT64_C(1) << 20)
#define JOURNAL_SLOTS 4096U

static uint32_t host_depths[HOST_THREAD_SLOTS * 32];

static struct context *context_new(int ordinal, struct problem *problem) {
    struct context *context = malloc(sizeof *context);
    if (context == NULL)
        problem_set(problem, NO_MEMORY);
    else
        *context =
            (struct context){.ordinal = ordinal, .transfer_lock = PTHREAD_MUTEX_INITIALIZER, .steering = STEERING_INIT};
    return context;
}

struct context *setup_host(const struct settings *settings, struct problem *problem) {
    struct store_plan plan = {.identity = *process_dir_identity(),
                              .data_bytes = settings->host_ring_bytes,
                              .warp_slots = HOST_THREAD_SLOTS,
                              .sections = {{RING_SECTION_MAILBOX, RING_EVERYTHING, sizeof(struct ring_mailbox)}}};
    plan.identity.device = -1;
    struct context *context = context_new(-1, problem);
    /* Each ring gets its own block, or a statement that is under way would mix one ring's sites and size with
     * another's. */
    struct devlog_control *control = context != NULL ? calloc(1, sizeof *control) : NULL;
    if (control == NULL)
        problem_set(problem, NO_MEMORY);
    if (control == NULL || !process_dir_add_ring(&plan, &context->store, NULL, NULL, problem)) {
        free(control);
        free(context);
        return NULL;
    }
    context->control = (uintptr_t)control;
    context->address = (uintptr_t)context->store.ring->header;
    store_describe(&context->store, context->address, control);
    control->depths = (uintptr_t)host_depths;
    control->warp_slots = context->mark_slots = settings->marks_off ? 0 : plan.warp_slots;
    host_threads_set_control(control);
    return context_append(context);
}

static bool write_control_head(struct context *context) {
    struct devlog_control *control = malloc(sizeof *control);
    if (control == NULL)
        return false;
    store_describe(&context->store, context->address, control);
    control->depths = context->control + sizeof *control;
    control->running = context->running;
    control->overflow = site_overflow_reserve(context);
    const bool written = context_write(context, context->control, control, CONTROL_HEAD_BYTES);
    free(control);
    return written;
}

static bool pin(const struct store *store, void *user, struct problem *problem) {
    struct context *context = user;
    CUdeviceptr address = 0;
    CUresult result = driver.register_memory(store->ring->header, store->ring->geometry.heap_offset,
                                             CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_PORTABLE);
    if (result == CUDA_SUCCESS)
        result = driver.device_address(&address, store->ring->header, 0);
    context->address = address;
    return result == CUDA_SUCCESS ||
           problem_set(problem, "can't pin the ring of GPU %d (%s)%s", context->ordinal, driver_error_name(result),
                       store_is_file(store) ? "" : "; lower DEVLOG_RING_SIZE, or raise `ulimit -l`");
}

/* Modules are bound once for each context, so a context that has a control block keeps it. */
static CUresult obtain_control(struct context *context, size_t bytes) {
    const struct context *old = context_retired_in(context->id);
    if (old != NULL) {
        context->control = old->control;
        context->stream = old->stream;
        /* Kernels may be starting meanwhile, so its head must go on saying that logging has stopped. */
        return driver.fill(context->control + CONTROL_HEAD_BYTES, 0, bytes - CONTROL_HEAD_BYTES, context->stream);
    }
    CUdeviceptr control = 0;
    CUresult result = driver.create_stream(&context->stream, CU_STREAM_NON_BLOCKING, HIGHEST_PRIORITY);
    if (result == CUDA_SUCCESS)
        result = driver.allocate(&control, bytes);
    context->control = control;
    return result == CUDA_SUCCESS ? driver.fill(control, 0, bytes, context->stream) : result;
}

/* The build compiles own_kernels.cu for every architecture, so that starting needs no JIT. */
__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "own_kernels:\n"
        ".incbin \"" OWN_KERNELS_PATH "\"\n"
        ".popsection");
extern const char own_kernels[];

/* Without these kernels, times are corrected only as records arrive, records name no launch, and graphs are journalled
 * whole. */
static void load_own_kernels(struct context *context) {
    CUmodule module;
    CUfunction show_clock;
    if (driver.load_module(&module, own_kernels) != CUDA_SUCCESS)
        return;
    driver.module_function(&context->marker_kernel, module, "devlog_marker");
    if (driver.module_function(&show_clock, module, "devlog_show_clock") == CUDA_SUCCESS)
        calibrate_now(context, show_clock);
}

/* The area grows with use. In a container's small /dev/shm it must leave room for other ranks, and for the program. */
static uint64_t choose_area_bytes(const char *folder) {
    struct statvfs system;
    uint64_t bytes = STORE_AREA_BYTES;
    if (statvfs(folder, &system) == 0 && system.f_blocks != 0) {
        while (bytes > SMALLEST_AREA_BYTES && bytes > system.f_blocks * system.f_frsize / 64)
            bytes /= 2;
    }
    return bytes;
}

/* Eight ranks must fit in a container's default /dev/shm, of 64 MiB. The smallest area is the sign of such a folder. */
static void choose_sizes(struct store_plan *plan, const struct settings *settings) {
    plan->area_bytes = choose_area_bytes(settings->dir);
    const bool is_crowded = plan->area_bytes == SMALLEST_AREA_BYTES && settings->rank >= 0;
    plan->data_bytes = settings->device_ring_bytes / (is_crowded && !settings->has_ring_size ? 2 : 1);
    /* An archive should get every launch, so the drain thread is given longer. */
    plan->journal_slots = settings->file[0] != 0 && !is_crowded ? 16 * JOURNAL_SLOTS : JOURNAL_SLOTS;
}

static bool prepare_gpu(struct context *context, const struct settings *settings, struct problem *problem) {
    driver.context_id(context->handle, &context->id);
    driver.context_device(&context->ordinal);
    context->warps_per_sm = context_attribute(context, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / 32;
    struct store_plan plan = {.identity = *process_dir_identity(),
                              .warp_slots = context_attribute(context, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                                            context->warps_per_sm,
                              .has_journal = true,
                              .branch_count = CONTEXT_BRANCH_WORDS,
                              .sections = {{RING_SECTION_TRACKS, RING_JOURNAL, sizeof(struct ring_streams)}}};
    choose_sizes(&plan, settings);
    plan.sections[1] = (struct store_section){RING_SECTION_MEMORY, RING_JOURNAL, ring_memory_bytes(plan.area_bytes)};
    plan.identity.device = context->ordinal;
    plan.identity.has_watchdog = context_attribute(context, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT);
    driver.device_name(plan.identity.gpu, sizeof plan.identity.gpu, context->ordinal);

    context->mark_slots = settings->marks_off ? 0 : plan.warp_slots;

    /* A GPU's control block is followed by the depths, and then by what is running. */
    const size_t running_offset = sizeof(struct devlog_control) + (size_t)plan.warp_slots * 32 * sizeof(uint32_t);
    const CUresult result = obtain_control(context, running_offset + DEVLOG_TAG_SLOTS * sizeof(struct devlog_running));
    context->running = context->control + running_offset;
    if (result != CUDA_SUCCESS)
        return problem_set(
            problem,
            "can't set up on GPU %d (%s); start devlog earlier, before the GPU's memory runs out or a kernel fails",
            context->ordinal, driver_error_name(result));
    if (!process_dir_add_ring(&plan, &context->store, pin, context, problem))
        return false;
    if (!write_control_head(context))
        return problem_set(problem, "GPU %d didn't answer; call devlog_start before launching a kernel that fills it",
                           context->ordinal);
    load_own_kernels(context);
    return true;
}

struct context *setup_gpu(const struct settings *settings, struct problem *problem) {
    struct context *context = context_new(0, problem);
    if (context == NULL)
        return NULL;
    /* If a green context is current, what is made here must belong to its primary context, which outlives it. */
    context->handle = driver_context_of(CU_STREAM_LEGACY);
    const CUstreamCaptureMode mode = driver_enter(context->handle);
    const bool prepared = prepare_gpu(context, settings, problem);
    driver_leave(mode);
    if (prepared)
        return context;
    free(context);
    return NULL;
}
