/* The two things in which the linked library and the preloaded one differ. Each defines them. */
#ifndef DEVLOG_CUDA_BUILD_VARIANT_H
#define DEVLOG_CUDA_BUILD_VARIANT_H

#include <stdatomic.h>
#include <stdbool.h>

/* Whether the driver's entry points are wrapped. Logging then starts by itself, and sees every launch. In the linked
 * library this becomes true if the program asks for inspection: see preload/wrap_in_place.c. */
extern atomic_bool build_variant_wrapped;

/* dlsym, without any wrappers. */
void *build_variant_dlsym(void *handle, const char *name);

#endif
