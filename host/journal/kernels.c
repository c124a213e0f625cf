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

/* The driver tells how many parameters there are only by refusing to describe the one after the last. */
static void learn_parameters(struct context *context, struct kernel *kernel) {
    struct {
        uint32_t count;
        struct ring_parameter each[RING_MAX_PARAMETERS];
    } layout = {0};
    size_t end = 0;
    CUresult result;
    for (size_t offset, bytes;
         (result = driver.parameter_info(kernel->function, layout.count, &offset, &bytes)) == CUDA_SUCCESS;) {
        if (layout.count == RING_MAX_PARAMETERS || offset + bytes > RING_MAX_ARGUMENT_BYTES)
            return;
        layout.each[layout.count++] = (struct ring_parameter){(uint16_t)offset, (uint16_t)bytes};
        end = offset + bytes > end ? offset + bytes : end;
    }
    if (result == CUDA_ERROR_INVALID_VALUE)
        kernel->parameters =
            slots_add_to_heap(context, &layout, sizeof layout.count + layout.count * sizeof *layout.each);
    kernel->parameter_count = kernel->parameters != 0 ? (uint16_t)layout.count : 0;
    kernel->argument_bytes = kernel->parameters != 0 ? (uint16_t)end : 0;
}

static struct kernel learn(struct context *context, void *handle, const char *name) {
    struct kernel kernel = {.handle = handle, .function = handle, .has_statements = true, .era = era};
    const CUstreamCaptureMode mode = driver_enter(context->handle);
    /* DEVLOG_LAUNCH gives a function. The driver's callers may give a kernel, and nothing but trying tells which. */
    CUfunction function;
    if (build_variant_wrapped && handle != NULL && driver.kernel_function(&function, handle) == CUDA_SUCCESS)
        kernel.function = function;
    const char *symbol = NULL;
    if (kernel.function != NULL && driver.function_name(&symbol, kernel.function) != CUDA_SUCCESS)
        kernel.function = NULL;
    /* A kernel that can't be loaded has no function, but it still has a name. */
    if (build_variant_wrapped && handle != NULL && kernel.function == NULL && driver.kernel_name != NULL &&
        driver.kernel_name(&symbol, handle) != CUDA_SUCCESS)
        symbol = NULL;
    CUmodule module;
    if (build_variant_wrapped)
        kernel.has_statements = kernel.function != NULL &&
                                driver.function_module(&module, kernel.function) == CUDA_SUCCESS &&
                                modules_bind_by_name(context, module) == DEVLOG_OK;
    if (build_variant_wrapped && kernel.function != NULL && driver.parameter_info != NULL)
        learn_parameters(context, &kernel);
    context->launches->sees_pageable_memory =
        context_attribute(context, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0;
    driver_leave(mode);

    char *plain = symbol != NULL ? demangle(symbol) : NULL;
    kernel.name = slots_add_text(context, plain != NULL ? plain : name);
    free(plain);
    kernel.number = kernel.has_statements ? steering_number_kernel(context, kernel.name) : 0;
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
