/* Opens a ring's overflow table of sites when its writers ask for it. */
#include "context/site_overflow.h"

#include "base/notice.h"

#include <stdlib.h>
#include <sys/mman.h>

/* Each of these two returns the table's address as writers see it, or 0. Nothing is ever freed, since a statement may
 * be under way. */
static uint64_t provide_for_host(struct context *context) {
    const uint64_t arrays = (uintptr_t)calloc(1, sizeof(struct devlog_overflow));
    context_write(context, CONTROL_ADDRESS(context, overflow), &arrays, sizeof arrays);
    return arrays != 0 ? (uintptr_t)ring_overflow(context->store.ring) : 0;
}

uint64_t site_overflow_reserve(struct context *context) {
    void *arrays = mmap(NULL, sizeof *context->overflow, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    context->overflow = arrays != MAP_FAILED ? arrays : NULL;
    return (uintptr_t)context->overflow;
}

static CUdeviceptr pin(void *memory, size_t bytes) {
    CUdeviceptr address = 0;
    if (driver.register_memory(memory, bytes, CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_PORTABLE) ==
        CUDA_SUCCESS)
        driver.device_address(&address, memory, 0);
    return address;
}

/* A GPU's struct devlog_overflow is in host memory too. Device memory could not be cleared now, because a copy or a
 * fill can be held up behind the very kernel whose writers are waiting. Only this GPU's threads race for its words, so
 * their atomics hold. The control block already has its address, so the GPU must see it at the same one. */
static uint64_t provide_for_gpu(const struct context *context) {
    const CUstreamCaptureMode mode = driver_enter(context->handle);
    const bool has_arrays =
        context->overflow != NULL && pin(context->overflow, sizeof *context->overflow) == (uintptr_t)context->overflow;
    const CUdeviceptr address = has_arrays ? pin(ring_overflow(context->store.ring), RING_OVERFLOW_BYTES) : 0;
    driver_leave(mode);
    return address;
}

void site_overflow_serve(struct context *context) {
    struct devlog_ring_words *words = &context->store.ring->header->words;
    if (__atomic_load_n(&words->overflow_wanted, __ATOMIC_RELAXED) == 0 ||
        __atomic_load_n(&words->overflow_answer, __ATOMIC_RELAXED) != 0 || !context_present(context))
        return;
    uint64_t address = 0;
    if (store_open_overflow(&context->store))
        address = context->ordinal < 0 ? provide_for_host(context) : provide_for_gpu(context);
    __atomic_store_n(&words->overflow_answer, address != 0 ? address : DEVLOG_OVERFLOW_REFUSED, __ATOMIC_RELEASE);
    if (address == 0)
        notice("%s can't get the 24 MiB that it needs for more than about 1,300 statements, so later ones won't log; "
               "make room in DEVLOG_DIR, or compile some out with DEVLOG_MIN_LEVEL",
               context->store.name);
}
