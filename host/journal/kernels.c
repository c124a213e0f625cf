/* What the journal knows of each kernel. */
#include "journal/kernels.h"

#include "context/modules.h"
#include "cuda/build_variant.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static atomic_uint era = 1;

void kernels_expire(void) {
    ++era;
}

uint32_t kernels_add_text(struct kernels *kernels, struct context *context, const char *text) {
    char cut[RING_MAX_TEXT_BYTES];
    if (snprintf(cut, sizeof cut, "%s", text) >= (int)sizeof cut)
        memcpy(cut + sizeof cut - sizeof "...", "...", sizeof "...");
    const size_t size = strlen(cut) + 1;
    uint32_t *known = &kernels->texts[crc32_z(0, (const Bytef *)cut, size) % (sizeof kernels->texts / sizeof *known)];
    if (*known == 0 || strcmp(ring_heap_text(context->store.ring, *known), cut) != 0)
        *known = store_heap_add(&context->store, cut, size);
    return *known;
}

typedef char *demangler(const char *name, char *buffer, size_t *size, int *status);
static _Atomic(demangler *) demangle;

/* Loaded and not linked, since a preloaded C++ runtime could displace the newer one that a program brings. */
void kernels_prepare(void) {
    static atomic_bool tried;
    if (tried)
        return;
    void *handle = dlopen("libstdc++.so.6", RTLD_LAZY);
    demangle = __extension__(demangler *)(handle != NULL ? build_variant_dlsym(handle, "__cxa_demangle") : NULL);
    (void)dlerror(); /* The program would take it for its own. */
    tried = true;
}

static uint32_t add_name(struct kernels *kernels, struct context *context, const char *name) {
    int status;
    char *plain = demangle != NULL && strncmp(name, "_Z", 2) == 0 ? demangle(name, NULL, NULL, &status) : NULL;
    const uint32_t offset = kernels_add_text(kernels, context, plain != NULL ? plain : name);
    free(plain);
    return offset;
}

static void learn(struct kernels *kernels, struct context *context, struct kernel *kernel, const char *name) {
    const CUstreamCaptureMode mode = driver_enter(context->handle);
    /* DEVLOG_LAUNCH gives a function. The driver's callers may give a kernel, and nothing but trying tells which. */
    kernel->function = kernel->handle;
    CUfunction function;
    if (build_variant_preloaded && kernel->handle != NULL &&
        driver.kernel_function(&function, kernel->handle) == CUDA_SUCCESS)
        kernel->function = function;
    const char *own_name = NULL;
    if (kernel->function != NULL && driver.function_name(&own_name, kernel->function) != CUDA_SUCCESS)
        kernel->function = NULL;
    kernel->name = add_name(kernels, context, kernel->function != NULL ? own_name : name);

    CUmodule module;
    if (build_variant_preloaded)
        kernel->has_statements = kernel->function != NULL &&
                                 driver.function_module(&module, kernel->function) == CUDA_SUCCESS &&
                                 modules_bind_by_name(context, module) == DEVLOG_OK;
    else
        kernel->has_statements = true;
    driver_leave(mode);
}

static struct kernel *slot_for(const struct kernels *kernels, const void *handle) {
    size_t index = ((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
    while (kernels->slots[index % kernels->capacity].era != 0 &&
           kernels->slots[index % kernels->capacity].handle != handle)
        ++index;
    return &kernels->slots[index % kernels->capacity];
}

struct kernel *kernels_known(const struct kernels *kernels, const void *handle) {
    struct kernel *kernel = kernels->capacity > 0 ? slot_for(kernels, handle) : NULL;
    return kernel != NULL && kernel->era == era ? kernel : NULL;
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

struct kernel *kernels_find(struct kernels *kernels, struct context *context, void *handle, const char *name) {
    if (kernels->count * 2 >= kernels->capacity && !rebuild(kernels))
        return NULL;
    struct kernel *kernel = slot_for(kernels, handle);
    if (kernel->era != era || kernel->function == NULL) {
        kernels->count += kernel->era == 0;
        *kernel = (struct kernel){.handle = handle, .era = era};
        learn(kernels, context, kernel, name);
    }
    return kernel;
}
