/* Keeps the work that is queued behind a fault from running while the fault is inspected. */
#include "journal/gate.h"

#include "base/notice.h"
#include "journal/stream_ops.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define DUMP_ON_EXCEPTION 1 /* CU_COREDUMP_ENABLE_ON_EXCEPTION, which toolkits before 12.1 lack. */

/* Gates are never freed, so any thread may walk the list. Two threads may each add one for the same context. */
struct gate {
    struct gate *next;
    CUcontext context;
    unsigned long long context_id;
    uint32_t *page;      /* The word is at its start. The rest is where small copies land. */
    CUdeviceptr address; /* This is 0 if the page couldn't be pinned. */
    CUdeviceptr source;  /* Device memory for those copies. */
    atomic_bool given_up;
};

static _Atomic(struct gate *) gates;
static atomic_bool enabled;
static atomic_bool closed;
static atomic_bool kernels_see_host;
static atomic_bool device_is_shared;

void gates_enable(void) {
    enabled = true;
}

bool gates_are_enabled(void) {
    return enabled;
}

bool gates_are_closed(void) {
    return closed;
}

bool gate_kernels_see_host(void) {
    return kernels_see_host;
}

void gate_note_shared_memory(bool device_too) {
    kernels_see_host = true;
    if (device_too)
        device_is_shared = true;
}

bool gate_is_needed_for_events(void) {
    return device_is_shared;
}

bool gate_is_needed_for(uint64_t destination) {
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0;
    unsigned is_managed = 0;
    return device_is_shared ||
           driver.pointer_attributes(2, wanted, (void *[]){&type, &is_managed}, destination) != CUDA_SUCCESS ||
           type != CU_MEMORYTYPE_DEVICE || is_managed != 0;
}

static void give_up(struct gate *gate, const char *reason) {
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (atomic_exchange(&gate->given_up, true))
        return;
    const CUstreamCaptureMode mode = driver_enter(gate->context);
    driver.set_context_dump_setting(DUMP_ON_EXCEPTION, &(bool){false}, &(size_t){sizeof(bool)});
    driver_leave(mode);
    if (!atomic_flag_test_and_set(&said))
        notice("faults won't be inspected, because %s. The report will still name the launch", reason);
}

/* The page is this library's own, and not the driver's, so that it can still be written after its context has gone. */
static struct gate *add_gate(CUcontext context, unsigned long long context_id) {
    const size_t bytes = (size_t)sysconf(_SC_PAGESIZE);
    struct gate *gate = malloc(sizeof *gate);
    void *page =
        gate != NULL ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
    if (page == MAP_FAILED) {
        free(gate);
        return NULL;
    }
    *gate = (struct gate){.next = gates, .context = context, .context_id = context_id, .page = page};
    const CUstreamCaptureMode mode = driver_enter(context);
    int sees_pageable = 0;
    CUdevice device = 0;
    driver.context_device(&device);
    driver.device_attribute(&sees_pageable, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
    if (sees_pageable != 0)
        gate_note_shared_memory(false);
    CUresult result = driver.register_memory(page, bytes, CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_PORTABLE);
    if (result == CUDA_SUCCESS)
        result = driver.allocate(&gate->source, sizeof(uint64_t));
    if (result == CUDA_SUCCESS)
        result = driver.device_address(&gate->address, page, 0);
    driver_leave(mode);
    while (!atomic_compare_exchange_weak(&gates, &gate->next, gate))
        ;
    if (closed)
        __atomic_store_n(gate->page, 1, __ATOMIC_SEQ_CST);
    if (result != CUDA_SUCCESS && !driver_error_is_sticky(result))
        give_up(gate, "there is no pinned or device memory left for a gate");
    return gate;
}

static struct gate *gate_of(CUcontext context) {
    unsigned long long id;
    if (!enabled || context == NULL || driver.context_id(context, &id) != CUDA_SUCCESS)
        return NULL;
    struct gate *gate = gates;
    while (gate != NULL && gate->context_id != id)
        gate = gate->next;
    gate = gate != NULL ? gate : add_gate(context, id);
    return gate != NULL && !gate->given_up ? gate : NULL;
}

uint64_t gate_address(CUcontext context) {
    const struct gate *gate = gate_of(context);
    return gate != NULL ? gate->address : 0;
}

void gate_stream(CUstream stream, bool before_copy) {
    CUstreamCaptureStatus capture;
    if (!enabled || driver.capture_info(stream, &capture, NULL, NULL, NULL, NULL) != CUDA_SUCCESS ||
        capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return;
    const struct gate *gate = gate_of(driver_context_of(stream));
    if (gate == NULL || gate->address == 0)
        return;
    /* A gate right behind a kernel holds up the other streams on that kernel's hardware queue, and a copy to the host
     * doesn't. A small copy first moves the stream, and so the gate, to the queue where the program's copy will wait.
     */
    if (before_copy)
        driver.copy_out(gate->page + 16, gate->source, sizeof(uint64_t), stream);
    struct stream_ops ops;
    ops.count = 0;
    stream_ops_add_gate(&ops, gate->address);
    stream_ops_queue(&ops, stream);
}

void gate_give_up(const char *reason) {
    struct gate *gate = enabled ? gate_of(driver_context_of(CU_STREAM_LEGACY)) : NULL;
    if (gate != NULL)
        give_up(gate, reason);
}

void gates_close(void) {
    closed = true;
    for (const struct gate *gate = gates; gate != NULL; gate = gate->next)
        __atomic_store_n(gate->page, 1, __ATOMIC_SEQ_CST);
}

void gates_reopen(void) {
    closed = false;
    for (const struct gate *gate = gates; gate != NULL; gate = gate->next) {
        unsigned long long id;
        if (!driver_error_is_sticky(driver.context_id(gate->context, &id)))
            __atomic_store_n(gate->page, 0, __ATOMIC_SEQ_CST);
    }
}

void gates_after_fork(void) {
    gates = NULL;
    enabled = closed = false;
}
