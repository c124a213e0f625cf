/* The fake driver's lookup of entry points, and two that exist to test how calls are forwarded. */
#include "fake_internal.h"

#include <dlfcn.h>
#include <stdio.h>

/* A name with no suffix stands for its newest form, unless the version asked for is from before CUDA 11. */
FAKE_ENTRY(cuGetProcAddress_v2, (const char *name, void **found, int version, cuuint64_t flags, void *status)) {
    (void)flags, (void)status;
    void *self = dlopen(DRIVER_FILE_NAME, RTLD_LAZY | RTLD_NOLOAD);
    char newest[128];
    (void)snprintf(newest, sizeof newest, "%s_v2", name);
    void *plain = dlsym(self, name);
    void *newer = dlsym(self, newest);
    *found = newer == NULL || (plain != NULL && version < 11000) ? plain : newer;
    return *found != NULL ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

/* No table of the library's lists this one. */
FAKE_ENTRY(cuMemGetInfo_v2, (size_t * unused, size_t *total)) {
    *unused = *total = 1;
    fake_enter();
    return fake_leave(CUDA_SUCCESS);
}

/* It gives back a sum of all its parameters, to show that each arrived. */
FAKE_ENTRY(cuFakeManyParameters, (double *sum, long a, long b, long c, long d, long e, float f, float g, long h, long i,
                                  long j, long k, long l, long m, long n, long o, long p, long q)) {
    *sum = (double)(a + b + c + d + e + h + i + j + k + l + m + n + o + p + q) + f + g;
    return CUDA_SUCCESS;
}
