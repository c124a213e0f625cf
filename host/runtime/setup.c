/* Makes a device: its ring, and its writers' control block. */
#include "runtime/setup.h"

#include "runtime/calibrate.h"
#include "runtime/home.h"
#include "runtime/launches.h"
#include "runtime/threads.h"

#include <stdlib.h>

#define NO_MEMORY "there is no memory to start logging"
#define HIGHEST_PRIORITY (-100) /* The driver clamps it. */

static uint32_t host_depths[HOST_THREAD_SLOTS * 32];

static struct device *device_new(int ordinal, struct problem *problem) {
    struct device *device = malloc(sizeof *device);
    if (device == NULL)
        problem_set(problem, NO_MEMORY);
    else
        *device = (struct device){.ordinal = ordinal, .transfer_lock = PTHREAD_MUTEX_INITIALIZER};
    return device;
}

struct device *setup_host(const struct settings *settings, struct problem *problem) {
    struct store_plan plan = {
        .identity = *home_identity(), .data_bytes = settings->host_ring_bytes, .warp_slots = HOST_THREAD_SLOTS};
    plan.identity.device = -1;
    struct device *device = device_new(-1, problem);
    /* Each ring gets its own block, or a statement that is under way would mix one ring's sites and size with
     * another's. */
    struct devlog_control *control = device != NULL ? calloc(1, sizeof *control) : NULL;
    if (control == NULL)
        problem_set(problem, NO_MEMORY);
    if (control == NULL || !home_add_ring(&plan, &device->store, NULL, NULL, problem)) {
        free(control);
        free(device);
        return NULL;
    }
    device->control = (uintptr_t)control;
    device->address = (uintptr_t)device->store.ring->header;
    store_describe(&device->store, device->address, control);
    control->depths = (uintptr_t)host_depths;
    threads_set_control(control);
    return device_append(device);
}

static bool write_control_head(struct device *device) {
    struct devlog_control *control = malloc(sizeof *control);
    if (control == NULL)
        return false;
    store_describe(&device->store, device->address, control);
    control->depths = device->control + sizeof *control;
    const bool written = device_write(device, device->control, control, CONTROL_HEAD_BYTES);
    free(control);
    return written;
}

static bool pin(const struct store *store, void *context, struct problem *problem) {
    struct device *device = context;
    CUdeviceptr address = 0;
    CUresult result = driver.register_memory(store->ring->header, store->ring->geometry.heap_offset,
                                             CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_PORTABLE);
    if (result == CUDA_SUCCESS)
        result = driver.device_address(&address, store->ring->header, 0);
    device->address = address;
    return result == CUDA_SUCCESS ||
           problem_set(problem, "can't pin the ring of GPU %d (%s)%s", device->ordinal, driver_error_name(result),
                       store->fd >= 0 ? "" : "; lower DEVLOG_RING_SIZE, or raise `ulimit -l`");
}

/* Modules are bound once for each context, so a context that has a control block keeps it. */
static CUresult obtain_control(struct device *device, size_t bytes) {
    const struct device *old = device_retired_in(device->context_id);
    if (old != NULL) {
        device->control = old->control;
        device->stream = old->stream;
        /* Kernels may be starting meanwhile, so its head must go on saying that logging has stopped. */
        return driver.fill(device->control + CONTROL_HEAD_BYTES, 0, bytes - CONTROL_HEAD_BYTES, device->stream);
    }
    CUdeviceptr control = 0;
    CUresult result = driver.create_stream(&device->stream, CU_STREAM_NON_BLOCKING, HIGHEST_PRIORITY);
    if (result == CUDA_SUCCESS)
        result = driver.allocate(&control, bytes);
    device->control = control;
    return result == CUDA_SUCCESS ? driver.fill(control, 0, bytes, device->stream) : result;
}

/* The build compiles own_kernels.cu for every architecture, so that starting needs no JIT. */
__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "own_kernels:\n"
        ".incbin \"" OWN_KERNELS_PATH "\"\n"
        ".popsection");
extern const char own_kernels[];

/* Without them, times are corrected only as records arrive, and graphs are journalled whole. */
static void load_own_kernels(struct device *device) {
    CUmodule module;
    CUfunction show_clock;
    if (driver.load_module(&module, own_kernels) != CUDA_SUCCESS)
        return;
    driver.module_function(&device->write_kernel, module, "devlog_journal_write");
    if (driver.module_function(&show_clock, module, "devlog_show_clock") == CUDA_SUCCESS)
        calibrate_now(device, show_clock);
}

static bool prepare_gpu(struct device *device, const struct settings *settings, struct problem *problem) {
    driver.current_context(&device->context);
    driver.context_id(device->context, &device->context_id);
    driver.context_device(&device->ordinal);
    device->warps_per_sm = device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / 32;
    struct store_plan plan = {.identity = *home_identity(),
                              .data_bytes = settings->device_ring_bytes,
                              .warp_slots = device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                                            device->warps_per_sm,
                              .has_journal = true};
    plan.identity.device = device->ordinal;
    plan.identity.has_watchdog = device_attribute(device, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT);
    driver.device_name(plan.identity.gpu, sizeof plan.identity.gpu, device->ordinal);

    const CUresult result =
        obtain_control(device, sizeof(struct devlog_control) + (size_t)plan.warp_slots * 32 * sizeof(uint32_t));
    if (result != CUDA_SUCCESS)
        return problem_set(problem, "can't set up on GPU %d (%s); start before its memory runs out or a kernel fails",
                           device->ordinal, driver_error_name(result));
    if (!home_add_ring(&plan, &device->store, pin, device, problem))
        return false;
    device->launches = launches_create();
    if (device->launches == NULL || !write_control_head(device))
        return problem_set(problem, "GPU %d didn't answer; call devlog_start before launching a kernel that fills it",
                           device->ordinal);
    load_own_kernels(device);
    return true;
}

struct device *setup_gpu(const struct settings *settings, struct problem *problem) {
    struct device *device = device_new(0, problem);
    if (device != NULL && prepare_gpu(device, settings, problem))
        return device_append(device);
    if (device != NULL)
        free(device->launches);
    free(device);
    return NULL;
}
