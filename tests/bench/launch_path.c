/* Launches and allocates on a driver that does nothing, so that only devlog's wrappers take time. launch_path.py calls
 * it.
 */
#include "base/clock.h"
#include "fake_gpu.h"

#include <pthread.h>

#define KERNELS 64U

/* The first has four small parameters, and the second has a structure as large as a strided PyTorch kernel's. */
static const size_t shapes[2][8] = {{8, 8, 8, 4}, {4, 640}};
static struct fake_kernel kernels[2][KERNELS];

struct timing {
    unsigned shape;
    unsigned depth;
    unsigned count;
    bool allocates;
    double ns;
};

static void loop(struct timing *timing) {
    static uint64_t values[80];
    void *parameters[] = {values, values, values, values};
    const CUlaunchConfig config = {1, 1, 1, 32, 1, 1, 0, NULL, NULL, 0};
    const int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (unsigned i = 0; i < timing->count; ++i) {
        CUdeviceptr address = 0;
        if (timing->allocates) {
            fake_place_next((UINT64_C(1) << 40) + i % 100000 * UINT64_C(512));
            cuMemAllocAsync(&address, 512, NULL);
        }
        cuLaunchKernelEx(&config, (CUfunction)&kernels[timing->shape][i % KERNELS], parameters, NULL);
        if (timing->allocates)
            cuMemFreeAsync(address, NULL);
    }
    timing->ns = (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / timing->count;
}

__attribute__((noinline)) static void descend(struct timing *timing, unsigned depth) { // NOLINT(misc-no-recursion)
    volatile char frame[200];
    frame[0] = 0;
    if (depth == 0)
        loop(timing);
    else
        descend(timing, depth - 1);
    frame[1] = frame[0];
}

static void *descend_alone(void *timing) {
    descend(timing, ((struct timing *)timing)->depth);
    return NULL;
}

/* Returns the nanoseconds of CPU time for each launch, from `depth` native frames down. Without `from_python` it uses a
 * thread of its own, which has no Python frames. */
double time_launches(unsigned shape, unsigned depth, unsigned count, bool allocates, bool from_python);

double time_launches(unsigned shape, unsigned depth, unsigned count, bool allocates, bool from_python) {
    for (unsigned i = 0; i < KERNELS; ++i) {
        kernels[shape][i].symbol = "kernel";
        __builtin_memcpy(kernels[shape][i].parameter_bytes, shapes[shape], sizeof *shapes);
    }
    fake_skip_launches();
    struct timing timing = {shape, depth, count, allocates, 0};
    pthread_t thread;
    if (from_python)
        descend_alone(&timing);
    else if (pthread_create(&thread, NULL, descend_alone, &timing) == 0)
        pthread_join(thread, NULL);
    return timing.ns;
}
