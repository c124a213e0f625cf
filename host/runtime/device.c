/* Lists the devices, and carries words to and from their control blocks. */
#include "runtime/device.h"

#include "base/clock.h"
#include "runtime/threads.h"

#include <string.h>

#define TRANSFER_PATIENCE_NS NS_PER_S

static _Atomic(struct device *) devices;
static struct device *retired;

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
        void *shared = (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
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

uint32_t device_attribute(const struct device *device, CUdevice_attribute which) {
    int value = 0;
    driver.device_attribute(&value, which, device->ordinal);
    return (uint32_t)value;
}

struct device *device_append(struct device *device) {
    _Atomic(struct device *) *link = &devices;
    while (*link != NULL)
        link = &(*link)->next;
    *link = device;
    return device;
}

const struct device *device_retired_in(unsigned long long context_id) {
    const struct device *old = retired;
    while (old != NULL && (old->ordinal < 0 || old->context_id != context_id))
        old = old->next;
    return old;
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
    threads_set_control(NULL);
    for (struct device *device = devices; device != NULL; device = device->next)
        store_leave_to_parent(&device->store);
    device_retire_all();
}
