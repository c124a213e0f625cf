/* Sets up a ring and its control block, and carries words to and from that block. */
#include "runtime/device.h"

#include "base/clock.h"
#include "runtime/calibrate.h"
#include "runtime/launches.h"

#include <stdlib.h>
#include <string.h>

#define TRANSFER_PATIENCE_NS NS_PER_S
#define HIGHEST_PRIORITY (-100) /* The driver clamps it. */

struct devlog_control host_control;
static uint32_t host_depths[HOST_THREAD_SLOTS * 32];

static _Atomic(struct device *) devices;
static struct device *retired;

/* An initialiser would put the whole block in the library's file. This runs before any module can see it. */
__attribute__((constructor)) static void stop_host_writers(void) {
    host_control.level = DEVLOG_STOPPED;
}

struct device *device_first(void) {
    return devices;
}

struct device *device_current(void) {
    struct device *host = devices;
    unsigned long long id;
    if (host == NULL || host->next == NULL)
        return NULL;
    /* A reset context keeps its handle, so only its id tells it apart. A failed one may give no id. */
    const CUresult result = driver.context_id(NULL, &id);
    CUcontext failed = NULL;
    if (driver_error_is_sticky(result))
        driver.current_context(&failed);
    struct device *found = NULL;
    for (struct device *device = host->next; device != NULL; device = device->next) {
        if (result == CUDA_SUCCESS ? device->context_id == id : device->context == failed)
            found = device;
    }
    return found;
}

int device_ordinal_of(CUcontext context) {
    const struct device *device = devices;
    while (device != NULL && device->context != context)
        device = device->next;
    return device != NULL ? device->ordinal : 0;
}

bool device_present(struct device *device) {
    unsigned long long id;
    if (device->ordinal < 0 || device->dead)
        return !device->dead;
    const CUresult result = driver.context_id(device->context, &id);
    if (driver_error_is_sticky(result) || (result == CUDA_SUCCESS && id == device->context_id))
        return true;
    device_state(device)->ending = RING_CONTEXT_GONE;
    device->dead = true;
    return false;
}

static CUresult wait_for_stream(const struct device *device) {
    const int64_t start_ns = clock_steady_ns();
    for (;;) {
        const CUresult result = driver.query_stream(device->stream);
        const int64_t waited_ns = clock_steady_ns() - start_ns;
        if (result != CUDA_ERROR_NOT_READY || waited_ns > TRANSFER_PATIENCE_NS)
            return result;
        if (waited_ns > NS_PER_MS)
            clock_sleep_ns(100 * NS_PER_US);
    }
}

/* Host writers are running meanwhile, so each word moves whole. */
static void copy_words(void *to, const void *from, size_t size) {
    if (((uintptr_t)to | (uintptr_t)from | size) % 8 == 0) {
        for (size_t i = 0; i < size / 8; ++i)
            __atomic_store_n((uint64_t *)to + i, __atomic_load_n((const uint64_t *)from + i, __ATOMIC_ACQUIRE),
                             __ATOMIC_RELEASE);
        return;
    }
    for (size_t i = 0; i < size / 4; ++i)
        __atomic_store_n((uint32_t *)to + i, __atomic_load_n((const uint32_t *)from + i, __ATOMIC_ACQUIRE),
                         __ATOMIC_RELEASE);
}

/* Exactly one of `in` and `out` is given. */
static bool transfer(struct device *device, uint64_t address, const void *in, void *out, size_t size) {
    if (device->ordinal < 0) {
        void *shared = (char *)&host_control + (address - device->control);
        copy_words(in != NULL ? shared : out, in != NULL ? in : shared, size);
        return true;
    }
    if (!device_present(device))
        return false;
    /* A copy that involves unpinned memory may block, so it goes through the ring's header. */
    char *scratch = device->store.ring->header->scratch;
    pthread_mutex_lock(&device->transfer_lock);
    const CUstreamCaptureMode mode = driver_enter(device->context);
    CUresult result = wait_for_stream(device);
    if (result == CUDA_SUCCESS)
        result = in != NULL ? driver.copy_in(address, memcpy(scratch, in, size), size, device->stream)
                            : driver.copy_out(scratch, address, size, device->stream);
    if (result == CUDA_SUCCESS)
        result = wait_for_stream(device);
    if (result == CUDA_SUCCESS && out != NULL)
        memcpy(out, scratch, size);
    driver_leave(mode);
    pthread_mutex_unlock(&device->transfer_lock);
    return result == CUDA_SUCCESS;
}

bool device_write(struct device *device, uint64_t address, const void *bytes, size_t size) {
    return transfer(device, address, bytes, NULL, size);
}

bool device_read(struct device *device, uint64_t address, void *bytes, size_t size) {
    return transfer(device, address, NULL, bytes, size);
}

bool device_configure(struct device *device, const struct settings *settings) {
    /* Once nothing drains the ring, a kernel that is still logging must not wait for room. */
    const uint32_t when_full = settings == NULL || settings->overwrite ? DEVLOG_FULL_OVERWRITE : DEVLOG_FULL_WAIT;
    const bool filtered = settings != NULL && settings->filtered && device->ordinal >= 0;
    const uint32_t first[2] = {settings != NULL ? settings->level : DEVLOG_STOPPED, filtered};
    uint64_t ticket;
    bool done = device_write(device, CONTROL_ADDRESS(device, channels[DEVLOG_CHANNEL_LOG].when_full), &when_full,
                             sizeof when_full);
    if (done && settings != NULL) {
        /* An earlier run may have left the limit far ahead. Writers will ask the drain thread for a new one. */
        done =
            device_read(device, CONTROL_ADDRESS(device, channels[DEVLOG_CHANNEL_LOG].ticket), &ticket, sizeof ticket) &&
            device_write(device, CONTROL_ADDRESS(device, channels[DEVLOG_CHANNEL_LOG].limit),
                         &(uint32_t){(uint32_t)ticket}, 4);
        struct ring_state *state = device_state(device);
        state->overwrites = settings->overwrite;
        state->ending = RING_OPEN;
        state->failures_exact = false;
    }
    if (done && filtered)
        done = device_write(device, CONTROL_ADDRESS(device, filter), settings->filter, sizeof settings->filter);
    done = done && device_write(device, CONTROL_ADDRESS(device, level), first, sizeof first);
    device->logging = done && settings != NULL;
    return done;
}

static struct device *device_new(int ordinal, struct problem *problem) {
    struct device *device = malloc(sizeof *device);
    if (device == NULL)
        problem_set(problem, "there is no memory to start logging");
    else
        *device = (struct device){.ordinal = ordinal, .transfer_lock = PTHREAD_MUTEX_INITIALIZER};
    return device;
}

static struct device *append(struct device *device) {
    _Atomic(struct device *) *link = &devices;
    while (*link != NULL)
        link = &(*link)->next;
    *link = device;
    return device;
}

static bool write_control_head(struct device *device, uint64_t depths) {
    struct devlog_control *control = malloc(sizeof *control);
    if (control == NULL)
        return false;
    store_describe(&device->store, device->address, control);
    control->depths = depths;
    const bool written = device_write(device, device->control, control, CONTROL_HEAD_BYTES);
    free(control);
    return written;
}

struct device *device_add_host(struct home *home, const struct settings *settings, struct problem *problem) {
    struct store_plan plan = {
        .identity = home->identity, .data_bytes = settings->host_ring_bytes, .warp_slots = HOST_THREAD_SLOTS};
    plan.identity.device = -1;
    struct device *device = device_new(-1, problem);
    if (device == NULL || !home_add_ring(home, &plan, &device->store, NULL, NULL, problem)) {
        free(device);
        return NULL;
    }
    device->control = (uintptr_t)&host_control;
    device->address = (uintptr_t)device->store.ring->header;
    memset((char *)&host_control + CONTROL_HEAD_BYTES, 0, sizeof host_control - CONTROL_HEAD_BYTES);
    write_control_head(device, (uintptr_t)host_depths);
    return append(device);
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

uint32_t device_attribute(const struct device *device, CUdevice_attribute which) {
    int value = 0;
    driver.device_attribute(&value, which, device->ordinal);
    return (uint32_t)value;
}

/* Modules are bound once for each context, so a context that has a control block keeps it. */
static CUresult obtain_control(struct device *device, size_t bytes) {
    for (const struct device *old = retired; old != NULL; old = old->next) {
        if (old->ordinal >= 0 && old->context_id == device->context_id) {
            device->control = old->control;
            device->stream = old->stream;
            /* Kernels may be starting meanwhile, so its head must go on saying that logging has stopped. */
            return driver.fill(device->control + CONTROL_HEAD_BYTES, 0, bytes - CONTROL_HEAD_BYTES, device->stream);
        }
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

static bool set_up_gpu(struct device *device, struct home *home, const struct settings *settings,
                       struct problem *problem) {
    driver.current_context(&device->context);
    driver.context_id(device->context, &device->context_id);
    driver.context_device(&device->ordinal);
    device->warps_per_sm = device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / 32;
    struct store_plan plan = {.identity = home->identity,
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
    if (!home_add_ring(home, &plan, &device->store, pin, device, problem))
        return false;
    device->launches = launches_create();
    if (device->launches == NULL || !write_control_head(device, device->control + sizeof(struct devlog_control)))
        return problem_set(problem, "GPU %d didn't answer; call devlog_start before launching a kernel that fills it",
                           device->ordinal);
    load_own_kernels(device);
    return true;
}

struct device *device_add_gpu(struct home *home, const struct settings *settings, struct problem *problem) {
    struct device *device = device_new(0, problem);
    if (device != NULL && set_up_gpu(device, home, settings, problem))
        return append(device);
    if (device != NULL)
        free(device->launches);
    free(device);
    return NULL;
}

void device_retire_all(void) {
    struct device *last = devices;
    for (struct device *device = devices; device != NULL; device = device->next) {
        store_let_go(&device->store);
        last = device;
    }
    if (last == NULL)
        return;
    last->next = retired;
    retired = atomic_exchange(&devices, NULL);
}

void device_forget_all(void) {
    host_control.level = DEVLOG_STOPPED;
    for (struct device *device = devices; device != NULL; device = device->next)
        store_leave_to_parent(&device->store);
    device_retire_all();
}
