/* The two things in which the linked library and the preloaded one differ. Each defines them. */
#ifndef DEVLOG_RUNTIME_FLAVOUR_H
#define DEVLOG_RUNTIME_FLAVOUR_H

#include <stdbool.h>

/* Whether the driver's entry points are wrapped. Logging then starts by itself, and sees every launch. */
extern const bool flavour_preloaded;

/* dlsym, without any wrappers. */
void *flavour_dlsym(void *handle, const char *name);

#endif
