/* Finds the driver's entry points, and hands out wrappers in their place. */
#include "preload/entry_points.h"

#include "cuda/build_variant.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#define ENTRY_ROW(name, symbol, base, version, per_thread, parameters)                                                 \
    {#symbol, #base, version, per_thread, (any_function *)wrap_##name},

static const struct {
    const char *symbol;
    const char *base;
    int version;
    bool per_thread;
    any_function *wrapper;
} entries[] = {ENTRY_POINTS(ENTRY_ROW)};

static _Atomic(any_function *) reals[ENTRY_POINT_COUNT];

/* ISO C has no cast between pointers to functions and to objects, which dlsym needs. */
union address {
    void *object;
    any_function *function;
};

static CUresult absent(void) {
    return CUDA_ERROR_NOT_INITIALIZED;
}

any_function *entry_real(enum entry_point entry) {
    if (reals[entry] == NULL) {
        void *handle = dlopen(DRIVER_FILE_NAME, RTLD_LAZY | RTLD_NOLOAD);
        reals[entry] =
            (union address){handle != NULL ? build_variant_dlsym(handle, entries[entry].symbol) : NULL}.function;
        (void)dlerror(); /* The program may be about to ask whether its own dlsym failed. */
    }
    return reals[entry] != NULL ? reals[entry] : (any_function *)absent;
}

void *entry_wrap_symbol(const char *symbol, void *found) {
    for (enum entry_point i = 0; found != NULL && i < ENTRY_POINT_COUNT; ++i) {
        if (strcmp(entries[i].symbol, symbol) == 0 && entry_real(i) == (union address){found}.function)
            return (union address){.function = entries[i].wrapper}.object;
    }
    return found;
}

/* One name stands for several functions, and a later driver may add one with other parameters. So a wrapper is handed
 * out only if the driver gives the very same address for the version that the wrapper was written against. */
static CUresult wrap_result(CUresult result, const char *base, void **found) {
    for (size_t i = 0; result == CUDA_SUCCESS && *found != NULL && i < ENTRY_POINT_COUNT; ++i) {
        const cuuint64_t flags =
            entries[i].per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
        void *known = NULL;
        if (strcmp(entries[i].base, base) == 0 &&
            REAL(address_2)(base, &known, entries[i].version, flags, NULL) == CUDA_SUCCESS && known == *found) {
            *found = (union address){.function = entries[i].wrapper}.object;
            break;
        }
    }
    return result;
}

CUresult wrap_address(const char *base, void **found, int version, cuuint64_t flags) {
    return wrap_result(REAL(address)(base, found, version, flags), base, found);
}

CUresult wrap_address_2(const char *base, void **found, int version, cuuint64_t flags, void *status) {
    return wrap_result(REAL(address_2)(base, found, version, flags, status), base, found);
}
