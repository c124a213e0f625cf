// The writer at its edges: one lane's last words, an assertion that nothing records, and very many statements.
#include "../../unit/ring/numbered_statement.cuh"
#include "support.cuh"

enum last_words { NUMBER, STRING, EXPECTATION, HALF_A_WARP };

// Every lane but the first stores far outside the buffer, straight after a statement that it skips.
template <last_words Kind>
__global__ void log_then_fault(int *out, long step, const char *text) {
    if (threadIdx.x < (Kind == HALF_A_WARP ? 16 : 1)) {
        if constexpr (Kind == STRING)
            DEVLOG("last words %s", text != nullptr ? text : "as text");
        else if constexpr (Kind == EXPECTATION)
            DEVLOG_EXPECT(step == 0, "last words %d", step);
        else
            DEVLOG("last words %d", step);
    }
    out[threadIdx.x * step] = 1;
}

// The argument is an enum last_words.
static void fault_after_last_words() {
    int *out = new_counter();
    CHECK(devlog_start(nullptr));
    const auto kernel = argument == NUMBER        ? log_then_fault<NUMBER>
                        : argument == STRING      ? log_then_fault<STRING>
                        : argument == EXPECTATION ? log_then_fault<EXPECTATION>
                                                  : log_then_fault<HALF_A_WARP>;
    DEVLOG_LAUNCH(kernel, 1, 32, 0, nullptr, out, 1L << 36, nullptr);
    print_outcome();
}

__global__ void check_index(int index) {
    DEVLOG_ASSERT(index < 4, "index %d", index);
}

static void assert_unstarted() {
    check_index<<<1, 1>>>(4);
    print_outcome();
}

static void assert_stopped() {
    CHECK(devlog_start(nullptr));
    devlog_stop();
    assert_unstarted();
}

// Each warp runs its share of the statements twice. The second time, their sites come from the cache.
__global__ void run_statements(unsigned count) {
    const unsigned warps = gridDim.x * blockDim.x / 32;
    for (unsigned turn = (blockIdx.x * blockDim.x + threadIdx.x) / 32; turn < 2 * count; turn += warps) {
        if (threadIdx.x % 32 < 1 + turn % count % 2)
            log_numbered(turn % count);
    }
}

__global__ void run_late_statements() {
    DEVLOG_MARK("late mark %d", 5);
    DEVLOG_EXPECT(threadIdx.x < 22, "lane %u", threadIdx.x);
    DEVLOG_PROGRESS_ADD("late bar", 1, 32);
}

// The argument is the number of statements. While writers wait for the overflow table, their grid fills the GPU, and
// this thread is in the driver, loading the next kernel.
static void many_statements() {
    CHECK(devlog_start(nullptr));
    run_statements<<<1024, 1024>>>(argument);
    run_late_statements<<<1, 32>>>();
    finish();
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {{"fault_after_last_words", fault_after_last_words},
                     {"assert_unstarted", assert_unstarted},
                     {"assert_stopped", assert_stopped},
                     {"many_statements", many_statements}});
}
