/* The build variant of the library that programs link, which wraps nothing. */
#include "cuda/build_variant.h"

#include <dlfcn.h>

atomic_bool build_variant_wrapped;

void *build_variant_dlsym(void *handle, const char *name) {
    return dlsym(handle, name);
}
