/* Wraps dlsym, which is how the CUDA runtime and most bindings find the driver. */
#include "cuda/build_variant.h"
#include "preload/entry_points.h"

#include <dlfcn.h>
#include <stdatomic.h>

#if defined(__x86_64__)
#define DLSYM_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define DLSYM_VERSION "GLIBC_2.17"
#else
#error "devlog run knows glibc on x86-64 and AArch64 only"
#endif

const bool build_variant_preloaded = true;

typedef void *dlsym_function(void *handle, const char *name);

__attribute__((noinline)) static dlsym_function *real_dlsym(void) {
    static _Atomic(dlsym_function *) real;
    if (real == NULL)
        real = __extension__(dlsym_function *) dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
    return real;
}

void *build_variant_dlsym(void *handle, const char *name) {
    return real_dlsym()(handle, name);
}

__attribute__((visibility("default"))) void *dlsym(void *handle, const char *name) {
    if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && name[0] == 'c' && name[1] == 'u')
        return entry_wrap_symbol(name, build_variant_dlsym(handle, name));
    /* What those two handles mean depends on the return address, so this has to be a tail call. */
    return real_dlsym()(handle, name);
}
