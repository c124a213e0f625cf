/* Keeps a GPU's clock tied to UTC. */
#include "context/calibrate.h"

#include "base/clock.h"

#define TIMEOUT_NS (200 * NS_PER_MS)
#define SAMPLE_NS (100 * NS_PER_US)
#define TOLERANCE_NS (100 * NS_PER_US) /* Smaller errors aren't worth one of the ring's few clock points. */
#define WINDOW_SAMPLES 4U

/* It has a stream to itself, so that transfers don't queue behind it on a busy GPU. */
static bool launch_kernel(CUfunction function, CUdeviceptr shown) {
    CUstream stream;
    CUdeviceptr stop = shown + sizeof(uint64_t);
    if (driver.create_stream(&stream, CU_STREAM_NON_BLOCKING, 0) != CUDA_SUCCESS)
        return false;
    const CUresult result = driver.launch(function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&shown, &stop}, NULL);
    driver.destroy_stream(stream);
    return result == CUDA_SUCCESS;
}

void calibrate_now(const struct context *context, CUfunction show_clock) {
    const size_t offset = sizeof(struct ring_header) - 2 * sizeof(int64_t); /* The end of the scratch space. */
    volatile int64_t *words = (void *)ring_table(context->store.ring, offset);
    if (!launch_kernel(show_clock, context->address + offset))
        return;
    int64_t offset_ns = INT64_MAX;
    for (int64_t end_ns = clock_steady_ns() + TIMEOUT_NS; clock_steady_ns() < end_ns;) {
        const int64_t shown_ns = words[0];
        const int64_t now_ns = clock_wall_ns();
        if (shown_ns != 0 && offset_ns == INT64_MAX)
            end_ns = clock_steady_ns() + SAMPLE_NS;
        if (shown_ns != 0 && now_ns - shown_ns < offset_ns)
            offset_ns = now_ns - shown_ns;
    }
    words[1] = 1;
    if (offset_ns != INT64_MAX)
        context->store.ring->header->clock[0].offset_ns = offset_ns;
}

int64_t calibrate_follow(const struct context *context, struct drift *drift, int64_t first_ns, int64_t last_ns,
                         int64_t empty_ns, int64_t seen_ns) {
    const struct ring_header *header = context->store.ring->header;
    /* With no measurement, the first entries are put as late as they can be. Later ones correct that at once. */
    const bool unmeasured = header->state.clock_points == 1 && header->clock[0].offset_ns == 0;
    int64_t correction_ns = unmeasured || last_ns - seen_ns > TOLERANCE_NS ? seen_ns - last_ns : 0;
    /* One entry can look late because its warp was preempted, so all of a second's entries have to agree. */
    if (correction_ns == 0 && empty_ns != 0) {
        if (drift->samples++ == 0)
            *drift = (struct drift){seen_ns, INT64_MAX, 1};
        if (empty_ns - first_ns < drift->least_late_ns)
            drift->least_late_ns = empty_ns - first_ns;
        if (drift->samples >= WINDOW_SAMPLES && seen_ns - drift->window_start_ns >= NS_PER_S) {
            correction_ns = drift->least_late_ns > TOLERANCE_NS ? drift->least_late_ns : 0;
            drift->samples = 0;
        }
    }
    if (correction_ns != 0) {
        const uint64_t offset_ns =
            (uint64_t)header->clock[(header->state.clock_points - 1) % RING_CLOCK_POINTS].offset_ns;
        store_add_clock_point(&context->store, (int64_t)((uint64_t)first_ns - offset_ns),
                              (int64_t)(offset_ns + (uint64_t)correction_ns));
        drift->samples = 0;
    }
    return correction_ns;
}
