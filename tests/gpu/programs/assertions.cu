// Cases for assertions and expectations, built as a release would be.
#include "support.cuh"

#include <devlog/devlog.cuh>

#ifndef NDEBUG
#error "these cases show that assertions survive NDEBUG, so build them with it"
#endif

__global__ void solve(float pivot) {
    DEVLOG_ASSERT(pivot != 0, "pivot %g in row %u", pivot, threadIdx.x);
    DEVLOG("solved");
}

__global__ void check_below(unsigned limit, int *passed) {
    const unsigned value = threadIdx.x;
    if (DEVLOG_EXPECT(value < limit, "value %u, limit %u", value, limit))
        atomicAdd(passed, 1);
}

__global__ void receive(int peer, int patience) {
    for (int tries = 0;; ++tries) {
        DEVLOG_ASSERT(tries < patience, "timed out on peer %d", peer);
        pause_us(100);
    }
}

__global__ void next_library() {}

// One thread fails early, and the rest log enough to lap a small ring hundreds of times.
__global__ void flood(bool fatal) {
    for (int round = 0; round < 200; ++round) {
        const bool fine = round != 3 || blockIdx.x != 0 || threadIdx.x != 0;
        if (fatal)
            DEVLOG_ASSERT(fine, "failed in round %d", round);
        else
            DEVLOG_EXPECT(fine, "failed in round %d", round);
        DEVLOG("flood %d", round);
    }
}

static void before_start() {
    solve<<<1, 1>>>(0);
    print_outcome();
}

static void release_build() {
    CHECK(devlog_start(nullptr));
    DEVLOG_LAUNCH(solve, 1, 1, 0, nullptr, 0);
    print_outcome();
}

static void print_failures(const devlog_record *const *records, size_t count, void *) {
    for (size_t i = 0; i < count; ++i)
        std::printf("%s=%ld of %lu\n", devlog_record_arg_name(records[i], 0), devlog_record_arg_int(records[i], 0),
                    devlog_record_count(records[i]));
}

// Three unit tests in one context: the first and the last fail.
static void taken() {
    CHECK(devlog_start(nullptr));
    for (const unsigned limit : {30U, 32U, 31U}) {
        int *counter = new_counter();
        check_below<<<1, 32>>>(limit, counter);
        int passed = 0;
        CHECK(cudaMemcpy(&passed, counter, sizeof passed, cudaMemcpyDeviceToHost));
        const size_t failed = devlog_take_failures(print_failures, nullptr);
        std::printf("%d passed, %zu failed\n", passed, failed);
    }
}

static void blamed_on_the_next() {
    CHECK(devlog_start(nullptr));
    DEVLOG_LAUNCH(receive, 1, 1, 0, nullptr, 3, 100);
    cudaDeviceSynchronize();
    std::printf("next library: %s\n", cudaGetErrorName(DEVLOG_LAUNCH(next_library, 1, 1, 0, nullptr)));
}

static void under_a_flood() {
    CHECK(devlog_start(nullptr));
    flood<<<128, 256>>>(argument != 0);
    print_outcome();
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {{"before_start", before_start},
                     {"release_build", release_build},
                     {"taken", taken},
                     {"blamed_on_the_next", blamed_on_the_next},
                     {"under_a_flood", under_a_flood}});
}
