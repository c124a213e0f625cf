// Cases for what a report says of launches, marks and progress.
#include "support.cuh"

#include <devlog/devlog.cuh>

__global__ void numbered(int number) {
    pause_us(20);
    DEVLOG("number %d", number);
}

__global__ void bystander(volatile int *running, const volatile int *never) {
    *running = 1;
    wait_for(never);
}

__global__ void culprit(const volatile int *running, bool asserts) {
    wait_for(running);
    DEVLOG_ASSERT(!asserts);
    __trap();
}

__global__ void count_replay(int *counter) {
    const int count = ++*counter;
    DEVLOG("count %d", count);
}

__global__ void fail_on_replay(const int *counter, int replay, int *address) {
    if (*counter == replay)
        *address = 1;
}

__global__ void persistent(const volatile int *event) {
    const unsigned task = 40 + blockIdx.x;
    if (threadIdx.x == 0) {
        DEVLOG("took task %u", task);
        DEVLOG_PROGRESS_ADD("tasks", 1, 8);
    }
    __syncwarp();
    DEVLOG_MARK("task %u waits for %s", task, "input");
    wait_for(event);
}

// Each lane has values of its own. Warp 0's take half of a mark, and warp 1's both halves.
__global__ void differ(const volatile int *flag) {
    if (threadIdx.x < 32) {
        DEVLOG_MARK("short %u", threadIdx.x + 10);
        wait_for(flag);
    } else {
        DEVLOG_MARK("long %u %u %u", threadIdx.x, threadIdx.x + 1, threadIdx.x + 2);
        wait_for(flag);
    }
}

// Warp 0 stays in the inner mark with its last lanes, warp 1 has left it for the outer one, and warp 2 has left both.
__global__ void nest(const volatile int *flag) {
    const unsigned warp = threadIdx.x / 32;
    {
        DEVLOG_MARK("outer");
        if (warp == 1 && threadIdx.x % 2 == 0)
            return;
        {
            DEVLOG_MARK("inner");
            if (threadIdx.x < 20)
                return;
            if (warp == 0)
                wait_for(flag);
        }
        if (warp == 1)
            wait_for(flag);
    }
    if (warp == 2)
        wait_for(flag);
}

__global__ void add_rows(unsigned rows) {
    if (blockIdx.x * blockDim.x + threadIdx.x < rows)
        DEVLOG_PROGRESS_ADD("rows", 1, 1000);
}

static void one_stream() {
    for (int number = 1; number <= 1000; ++number)
        CHECK(DEVLOG_LAUNCH(numbered, 2, 3, 0, nullptr, number));
    finish();
}

// Two of the streams use one shape, so nothing in a kernel tells their launches apart.
static void overlapping() {
    const cudaStream_t streams[] = {new_stream(), new_stream(), new_stream()};
    for (int number = 1; number <= 999; ++number)
        CHECK(DEVLOG_LAUNCH(numbered, 2, number % 3 == 0 ? 1 : 3, 0, streams[number % 3], number));
    finish();
}

static void two_suspects() {
    const cudaStream_t streams[] = {new_stream(), new_stream()};
    volatile int *running = new_flag();
    load_now(bystander, culprit);
    CHECK(DEVLOG_LAUNCH(bystander, 1, 1, 0, streams[0], running, new_flag()));
    CHECK(DEVLOG_LAUNCH(culprit, 2, 1, 0, streams[1], running, argument != 0));
    print_outcome();
}

// The argument is the replay that faults, or 0.
static void captured() {
    int *counter = new_counter();
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = capture(stream, [&] {
        CHECK(DEVLOG_LAUNCH(count_replay, 1, 1, 0, stream, counter));
        CHECK(DEVLOG_LAUNCH(fail_on_replay, 1, 1, 0, stream, counter, static_cast<int>(argument), bad_address()));
    });
    for (int replay = 0; replay < 5; ++replay)
        cudaGraphLaunch(graph, stream);
    print_outcome();
}

static void workers() {
    volatile int *event = new_flag();
    CHECK(DEVLOG_LAUNCH(persistent, 4, 32, 0, nullptr, event));
    finish_on_release(event);
}

static void nested() {
    volatile int *flag = new_flag();
    CHECK(DEVLOG_LAUNCH(nest, 1, 96, 0, nullptr, flag));
    finish_on_release(flag);
}

static void differing() {
    volatile int *flag = new_flag();
    CHECK(DEVLOG_LAUNCH(differ, 1, 64, 0, nullptr, flag));
    finish_on_release(flag);
}

static void rounds() {
    for (const unsigned rows : {1000U, 1000U, 1000U, 500U})
        add_rows<<<4, 256>>>(rows);
    finish();
}

int main(int argc, char **argv) {
    CHECK(devlog_start(nullptr));
    return run_case(argc, argv,
                    {{"one_stream", one_stream},
                     {"overlapping", overlapping},
                     {"two_suspects", two_suspects},
                     {"captured", captured},
                     {"workers", workers},
                     {"nested", nested},
                     {"differing", differing},
                     {"rounds", rounds}});
}
