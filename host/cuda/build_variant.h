/* The two things in which the linked library and the preloaded one differ. Each defines them. */
#ifndef DEVLOG_CUDA_BUILD_VARIANT_H
#define DEVLOG_CUDA_BUILD_VARIANT_H

#include <stdbool.h>

/* Whether the driver's entry points are wrapped. Logging then starts by itself, and sees every launch. */
extern const bool build_variant_preloaded;

/* dlsym, without any wrappers. */
void *build_variant_dlsym(void *handle, const char *name);

#endif
