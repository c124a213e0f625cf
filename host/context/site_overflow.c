/* Opens a ring's overflow table of sites when its writers ask for it. */
#include "context/site_overflow.h"

#include "base/notice.h"

#include <stdlib.h>

_Static_assert(sizeof(struct devlog_overflow) <= RING_OVERFLOW_BYTES, "the new table's zeros must cover the arrays");

/* The addresses that writers need, as they see them. Neither is ever freed, since a statement may be under way. */
struct addresses {
    uint64_t sites;
    uint64_t arrays;
};

static bool provide_for_host(const struct context *context, struct addresses *addresses) {
    addresses->sites = (uintptr_t)ring_overflow(context->store.ring);
    addresses->arrays = (uintptr_t)calloc(1, sizeof(struct devlog_overflow));
    return addresses->arrays != 0;
}

static bool provide_for_gpu(const struct context *context, struct addresses *addresses) {
    void *table = ring_overflow(context->store.ring);
    CUdeviceptr sites = 0;
    CUdeviceptr arrays = 0;
    const CUstreamCaptureMode mode = driver_enter(context->handle);
    /* The arrays are cleared by copying the empty table. A fill may be a kernel, which can't start while waiting
     * writers hold every SM. The copy is on the stream that context_write uses, so it ends before writers are told. */
    const bool provided =
        driver.register_memory(table, RING_OVERFLOW_BYTES,
                               CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_PORTABLE) == CUDA_SUCCESS &&
        driver.device_address(&sites, table, 0) == CUDA_SUCCESS &&
        driver.allocate(&arrays, sizeof(struct devlog_overflow)) == CUDA_SUCCESS &&
        driver.copy_in(arrays, table, sizeof(struct devlog_overflow), context->stream) == CUDA_SUCCESS;
    driver_leave(mode);
    *addresses = (struct addresses){sites, arrays};
    return provided;
}

static bool open_overflow(struct context *context) {
    struct addresses addresses;
    return store_open_overflow(&context->store) &&
           (context->ordinal < 0 ? provide_for_host(context, &addresses) : provide_for_gpu(context, &addresses)) &&
           context_write(context, CONTROL_ADDRESS(context, overflow_sites), &addresses.sites, sizeof addresses.sites) &&
           context_write(context, CONTROL_ADDRESS(context, overflow), &addresses.arrays, sizeof addresses.arrays);
}

void site_overflow_serve(struct context *context) {
    static atomic_flag said = ATOMIC_FLAG_INIT;
    uint32_t *wanted = &context->store.ring->header->words.overflow_wanted;
    if (__atomic_load_n(wanted, __ATOMIC_RELAXED) == 0 || ring_overflow(context->store.ring) != NULL ||
        !context_present(context) || open_overflow(context))
        return;
    context_write(context, CONTROL_ADDRESS(context, overflow_refused), &(uint32_t){1}, sizeof(uint32_t));
    if (ring_overflow(context->store.ring) == NULL)
        __atomic_store_n(wanted, 0, __ATOMIC_RELAXED);
    if (!context->dead && !atomic_flag_test_and_set(&said))
        notice("there is no memory for more than about 1,300 statements in %s, so later ones won't log; free 16 MiB of "
               "DEVLOG_DIR%s, or compile some out with DEVLOG_MIN_LEVEL",
               context->store.name, context->ordinal >= 0 ? " and 8 MiB of the GPU" : "");
}
