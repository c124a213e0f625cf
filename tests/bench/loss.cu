// Logs with printf or devlog, both at their defaults, and then meets a bad end. run.py counts what is left.
#include "work.cuh"

#include <csignal>
#include <map>

using namespace bench;

enum class ending { trap, address, abort, kill, flood };

constexpr unsigned blocks = 132;
constexpr unsigned long long timeout_ns = 2'000'000'000;

// The last thread to log brings the end, so every statement has returned by then.
template <class Way>
__global__ void log_and_end(Way way, ending end, unsigned *logged, volatile unsigned *all_logged, int *nowhere) {
    way(blockIdx.x * blockDim.x + threadIdx.x, 0, 0.5F);
    if (atomicAdd(logged, 1U) + 1 < gridDim.x * blockDim.x)
        return;
    if (end == ending::trap)
        __trap();
    if (end == ending::address)
        *nowhere = 1;
    *all_logged = 1;
    for (const unsigned long long start = device_ns(); device_ns() - start < timeout_ns;) {
    }
}

// It stops early where logging is slow: a flooded printf can take minutes.
template <class Way>
__global__ void flood(Way way, unsigned *logged) {
    const unsigned long long start = device_ns();
    unsigned call = 0;
    for (; call < 40 && device_ns() - start < timeout_ns; ++call)
        way(blockIdx.x * blockDim.x + threadIdx.x, call, 0.5F);
    atomicAdd(logged, call);
}

template <class Way>
static void meet(Way way, ending end) {
    unsigned *logged = on_device<unsigned>(1);
    if (end == ending::flood) {
        flood<<<blocks, 256>>>(way, logged);
        figure("logged", take_count(logged));
        return;
    }
    volatile unsigned *all_logged = pinned<unsigned>(1);
    figure("logged", blocks * 32);
    log_and_end<<<blocks, 32>>>(way, end, logged, all_logged, nullptr);
    CHECK(cudaGetLastError());
    if (end == ending::trap || end == ending::address) {
        require(cudaDeviceSynchronize() != cudaSuccess, "the kernel didn't fault");
        return;
    }
    for (const double start = now_s(); *all_logged == 0 && now_s() - start < 10;) {
    }
    require(*all_logged != 0, "the kernel didn't finish logging");
    usleep(1000);
    if (end == ending::abort)
        std::abort();
    std::raise(SIGKILL);
}

int main(int argc, char **argv) {
    const std::map<std::string, ending> endings{{"trap", ending::trap},
                                                {"address", ending::address},
                                                {"abort", ending::abort},
                                                {"kill", ending::kill},
                                                {"flood", ending::flood}};
    const std::string way = argc == 3 ? argv[1] : "";
    require((way == "printf" || way == "devlog") && endings.count(argv[2]) == 1,
            "usage: bench_loss printf | devlog  trap | address | abort | kill | flood");
    // As on a terminal, so that the C library's buffer loses nothing of printf's.
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    if (way == "printf") {
        meet(by_printf{}, endings.at(argv[2]));
    } else {
        start(DEVLOG_OPTIONS_INIT);
        meet(by_devlog{}, endings.at(argv[2]));
    }
}
