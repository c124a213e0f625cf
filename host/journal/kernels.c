/* What the journal knows of each kernel. */
#include "journal/kernels.h"

#include "base/demangle.h"
#include "context/modules.h"
#include "cuda/build_variant.h"
#include "journal/slots.h"

#include <stdlib.h>

static atomic_uint era = 1;

void kernels_expire(void) {
    ++era;
}

static struct kernel learn(struct context *context, void *handle, const char *name) {
    struct kernel kernel = {.handle = handle, .function = handle, .has_statements = true, .era = era};
    const CUstreamCaptureMode mode = driver_enter(context->handle);
    /* DEVLOG_LAUNCH gives a function. The driver's callers may give a kernel, and nothing but trying tells which. */
    CUfunction function;
    if (build_variant_preloaded && handle != NULL && driver.kernel_function(&function, handle) == CUDA_SUCCESS)
        kernel.function = function;
    const char *symbol = NULL;
    if (kernel.function != NULL && driver.function_name(&symbol, kernel.function) != CUDA_SUCCESS)
        kernel.function = NULL;
    CUmodule module;
    if (build_variant_preloaded)
        kernel.has_statements = kernel.function != NULL &&
                                driver.function_module(&module, kernel.function) == CUDA_SUCCESS &&
                                modules_bind_by_name(context, module) == DEVLOG_OK;
    driver_leave(mode);

    char *plain = kernel.function != NULL ? demangle(symbol) : NULL;
    kernel.name = slots_add_text(context, plain != NULL ? plain : name);
    free(plain);
    return kernel;
}

static struct kernel *slot_for(const struct kernels *kernels, const void *handle) {
    size_t index = ((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
    while (kernels->slots[index % kernels->capacity].era != 0 &&
           kernels->slots[index % kernels->capacity].handle != handle)
        ++index;
    return &kernels->slots[index % kernels->capacity];
}

/* Makes room, and drops the kernels that have expired. */
static bool rebuild(struct kernels *kernels) {
    struct kernel *old = kernels->slots;
    const size_t old_capacity = kernels->capacity;
    const unsigned now = era;
    size_t live = 0;
    for (size_t i = 0; i < old_capacity; ++i)
        live += old[i].era == now;
    struct kernel *slots = calloc(live * 4 + 256, sizeof *slots);
    if (slots == NULL)
        return false;
    kernels->slots = slots;
    kernels->capacity = live * 4 + 256;
    kernels->count = live;
    for (size_t i = 0; i < old_capacity; ++i) {
        if (old[i].era == now)
            *slot_for(kernels, old[i].handle) = old[i];
    }
    free(old);
    return true;
}

struct kernel kernels_find(struct context *context, void *handle, const char *name) {
    struct kernels *kernels = &context->launches->kernels;
    pthread_mutex_lock(&kernels->lock);
    struct kernel kernel = kernels->capacity > 0 ? *slot_for(kernels, handle) : (struct kernel){0};
    pthread_mutex_unlock(&kernels->lock);
    if (kernel.era == era)
        return kernel;

    /* Two threads may learn one kernel at once, and then they find the same. */
    kernel = learn(context, handle, name);
    pthread_mutex_lock(&kernels->lock);
    if (kernel.function != NULL && (kernels->count * 2 < kernels->capacity || rebuild(kernels))) {
        struct kernel *slot = slot_for(kernels, handle);
        kernels->count += slot->era == 0;
        *slot = kernel;
    }
    pthread_mutex_unlock(&kernels->lock);
    return kernel;
}
