/* The build variant of the library that programs link, which wraps nothing. */
#include "cuda/build_variant.h"

#include <dlfcn.h>

const bool build_variant_preloaded = false;

void *build_variant_dlsym(void *handle, const char *name) {
    return dlsym(handle, name);
}
