/* The flavour of the library that programs link. */
#include "runtime/flavour.h"

#include <dlfcn.h>

const bool flavour_preloaded = false;

void *flavour_dlsym(void *handle, const char *name) {
    return dlsym(handle, name);
}
