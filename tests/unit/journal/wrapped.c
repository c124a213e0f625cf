/* Makes the library in a test behave as the one that `devlog run` preloads. */
#include "cuda/build_variant.h"

#include <dlfcn.h>

atomic_bool build_variant_wrapped = true;

void *build_variant_dlsym(void *handle, const char *name) {
    return dlsym(handle, name);
}
