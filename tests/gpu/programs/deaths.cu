// Cases where a kernel or its process dies, with no assertion to explain it.
#include "support.cuh"

#include <devlog/devlog.cuh>

#include <csignal>
#include <ctime>

// Block 0 says its last words once the others are flooding the bus. All of it fits in a 64M ring.
__global__ void last_words(bool trap, volatile int *ready, volatile int *flooding, volatile int *target) {
    if (blockIdx.x != 0) {
        wait_for(ready);
        for (int round = 0; round < 300; ++round) {
            DEVLOG("flood %d", round);
            if (round == 50)
                *flooding = 1;
        }
    } else if (threadIdx.x == 0) {
        for (int word = 0; word <= 8; ++word) {
            DEVLOG_WARN("word %d", word);
            *ready = 1; // The first word publishes the site, which could outlast the flood.
            wait_for(flooding);
        }
        if (trap)
            __trap();
        *target = 1;
        pause_us(10000000);
    }
}

__global__ void store_at(int *address) {
    DEVLOG("storing at %p", address);
    *address = 1;
}

static void speak(bool trap, volatile int *target) {
    last_words<<<129, 256>>>(trap, new_counter(), new_counter(), target);
}

static void by_trap() {
    speak(true, nullptr);
    print_outcome();
}

static void by_bad_address() {
    speak(false, bad_address());
    print_outcome();
}

static void speak_and_return_at_once() {
    volatile int *spoken = new_flag();
    speak(false, spoken);
    for (const time_t start = time(nullptr); *spoken == 0;)
        CHECK(time(nullptr) - start > 20);
}

static void by_abort() {
    speak_and_return_at_once();
    std::abort();
}

static void by_sigkill() {
    speak_and_return_at_once();
    std::raise(SIGKILL);
}

// It never asks CUDA how the launch went.
static void unchecked() {
    DEVLOG_LAUNCH(store_at, 1, 1, 0, nullptr, bad_address());
    wait_for_release();
}

int main(int argc, char **argv) {
    CHECK(devlog_start(nullptr));
    return run_case(argc, argv,
                    {{"trap", by_trap},
                     {"bad_address", by_bad_address},
                     {"abort", by_abort},
                     {"sigkill", by_sigkill},
                     {"unchecked", unchecked}});
}
