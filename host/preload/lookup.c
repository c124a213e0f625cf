/* Wraps dlsym, which is how the CUDA runtime and most bindings find the driver.
 *
 * A sanitizer calls dlsym before any constructor has run, and before its own malloc and string functions work. So the
 * path of such a call, whose handle is RTLD_NEXT or RTLD_DEFAULT, uses nothing but the loader. */
#include "cuda/build_variant.h"
#include "preload/entry_points.h"

#include <dlfcn.h>
#include <stdatomic.h>

#if defined(__x86_64__)
#define FIRST_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define FIRST_VERSION "GLIBC_2.17"
#else
#error "devlog run knows glibc on x86-64 and AArch64 only"
#endif

atomic_bool build_variant_wrapped = true;

typedef void *dlsym_function(void *handle, const char *name);

static _Atomic(dlsym_function *) next;

/* While this thread tries out the next interposer, `trial` is the C library's dlsym, and calls that come back to us go
 * straight there. */
static _Thread_local dlsym_function *trial __attribute__((tls_model("initial-exec")));
static _Thread_local bool came_back __attribute__((tls_model("initial-exec")));

/* dlvsym passes over the usual interposer, which has no version. */
static dlsym_function *libc_dlsym(void) {
    return __extension__(dlsym_function *) dlvsym(RTLD_NEXT, "dlsym", FIRST_VERSION);
}

/* Returns the dlsym that comes after ours: another preloaded library's, or else the C library's. */
__attribute__((noinline)) static dlsym_function *next_dlsym(void) {
    if (trial != NULL) {
        came_back = true;
        return trial;
    }
    if (next != NULL)
        return next;
    dlsym_function *const libc = libc_dlsym();
    dlsym_function *const other = __extension__(dlsym_function *) libc(RTLD_NEXT, "dlsym");
    /* One that looks for the real dlsym from the start of the search order finds ours, and the two would never end. */
    trial = libc;
    if (other != libc)
        other(RTLD_DEFAULT, "dlsym");
    trial = NULL;
    return next = came_back ? libc : other;
}

void *build_variant_dlsym(void *handle, const char *name) {
    /* For RTLD_NEXT the call must come from this library, so it goes through no interposer, and is no tail call. */
    void *volatile found = (handle == RTLD_NEXT ? libc_dlsym() : next_dlsym())(handle, name);
    return found;
}

__attribute__((always_inline)) static inline void *look_up(void *handle, const char *name) {
    if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && name[0] == 'c' && name[1] == 'u')
        return entry_wrap_symbol(name, build_variant_dlsym(handle, name));
    /* What those two handles mean depends on the return address, so this has to be a tail call. */
    return next_dlsym()(handle, name);
}

__attribute__((visibility("default"))) void *dlsym(void *handle, const char *name) {
    return look_up(handle, name);
}

/* An interposer ahead of ours usually asks dlvsym for the real dlsym, by one of glibc's versions. So ours has the same
 * versions: preload.map gives it the newer, and this function has the first. The linker refuses that for an alias. */
__attribute__((visibility("default"))) dlsym_function first_dlsym;

void *first_dlsym(void *handle, const char *name) {
    return look_up(handle, name);
}

__asm__(".symver first_dlsym, dlsym@" FIRST_VERSION);
