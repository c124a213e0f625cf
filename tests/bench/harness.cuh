// What the benchmark's programs share: error checks, clocks, medians, and the figures that run.py reads.
#ifndef DEVLOG_BENCH_HARNESS_CUH
#define DEVLOG_BENCH_HARNESS_CUH

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <string>
#include <unistd.h>
#include <vector>

#define CHECK(call) bench::check(call, #call)

namespace bench {

inline void require(bool condition, const std::string &otherwise) {
    if (condition)
        return;
    std::printf("failed: %s\n", otherwise.c_str());
    std::exit(1);
}

inline void check(cudaError_t status, const char *call) {
    if (status != cudaSuccess)
        require(false, std::string(call) + ": " + cudaGetErrorString(status));
}

inline void synchronise() {
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

inline void figure(const std::string &name, double value) {
    std::printf("figure %s %.12g\n", name.c_str(), value);
    std::fflush(stdout);
}

inline double now_s() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

__device__ __forceinline__ unsigned long long device_ns() {
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

inline double percentile(std::vector<double> samples, size_t percent) {
    std::sort(samples.begin(), samples.end());
    return samples[(samples.size() * percent + 99) / 100 - 1];
}

inline double median(const std::vector<double> &samples) {
    return percentile(samples, 50);
}

template <class Measure>
double median_of(int runs, Measure measure) {
    std::vector<double> samples;
    for (int run = 0; run < runs; ++run)
        samples.push_back(measure());
    return median(samples);
}

template <class Work>
double wall_s(Work work) {
    const double start = now_s();
    work();
    return now_s() - start;
}

// The time that the GPU spends on what `launch` queues.
template <class Launch>
double kernel_s(Launch launch) {
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    CHECK(cudaEventRecord(start));
    launch();
    CHECK(cudaEventRecord(end));
    synchronise();
    float ms = 0;
    CHECK(cudaEventElapsedTime(&ms, start, end));
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(end));
    return ms / 1e3;
}

// The mean time of a launch, from the first call until the last kernel has ended.
template <class Launch>
double launch_us(int launches, Launch launch) {
    const double seconds = wall_s([&] {
        for (int i = 0; i < launches; ++i)
            launch();
        synchronise();
    });
    return seconds * 1e6 / launches;
}

// Zeroed memory that lasts as long as the program.
template <class T>
T *on_device(size_t count) {
    T *memory = nullptr;
    CHECK(cudaMalloc(&memory, count * sizeof(T)));
    CHECK(cudaMemset(memory, 0, count * sizeof(T)));
    return memory;
}

template <class T>
T *pinned(size_t count) {
    T *memory = nullptr;
    CHECK(cudaHostAlloc(&memory, count * sizeof(T), cudaHostAllocMapped));
    std::memset(memory, 0, count * sizeof(T));
    return memory;
}

// Waits for the GPU, then reads and clears a counter in its memory.
inline unsigned take_count(unsigned *counter) {
    synchronise();
    unsigned count = 0;
    CHECK(cudaMemcpy(&count, counter, sizeof count, cudaMemcpyDeviceToHost));
    CHECK(cudaMemset(counter, 0, sizeof count));
    return count;
}

// Sends a stream to /dev/null until the scope ends.
class discarded {
  public:
    explicit discarded(FILE *chosen) : stream(chosen), saved(dup(fileno(chosen))) {
        const int null = open("/dev/null", O_WRONLY);
        point_at(null);
    }
    ~discarded() { point_at(saved); }

  private:
    void point_at(int descriptor) {
        std::fflush(stream);
        require(dup2(descriptor, fileno(stream)) >= 0, "can't redirect the output");
        close(descriptor);
    }

    FILE *stream;
    int saved;
};

// Resident memory, without the rings.
inline double resident_mib() {
    FILE *maps = std::fopen("/proc/self/smaps", "r");
    require(maps != nullptr, "can't read /proc/self/smaps");
    double total_kib = 0;
    bool ring = false;
    for (char line[4096]; std::fgets(line, sizeof line, maps) != nullptr;) {
        if (line[std::strcspn(line, "-:")] == '-')
            ring = std::strstr(line, ".ring") != nullptr;
        else if (!ring && std::strncmp(line, "Rss:", 4) == 0)
            total_kib += std::strtod(line + 4, nullptr);
    }
    std::fclose(maps);
    return total_kib / 1024;
}

} // namespace bench

#endif
