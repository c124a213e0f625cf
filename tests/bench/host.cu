// Measures the library's costs on the host: start-up, idling, memory, latency and journalled launches.
#include "work.cuh"

#include <atomic>
#include <ctime>
#include <map>
#include <random>
#include <thread>

using namespace bench;

constexpr devlog_options defaults = DEVLOG_OPTIONS_INIT;

static void sleep_s(double seconds) {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

static void measure_start() {
    figure("cuda_ms", wall_s([] { CHECK(cudaFree(nullptr)); }) * 1e3);
    figure("devlog_ms", wall_s([] { start(defaults); }) * 1e3);
}

static double idle_percent(double seconds) {
    sleep_s(0.2);
    const std::clock_t before = std::clock();
    const double slept = wall_s([&] { sleep_s(seconds); });
    return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / slept * 100;
}

static void measure_idle() {
    CHECK(cudaFree(nullptr));
    figure("without", idle_percent(1));
    start(defaults);
    figure("with", idle_percent(2));
}

static double peak_mib(unsigned calls) {
    std::atomic<bool> delivered{false};
    double peak = 0;
    std::thread sampler([&] {
        do {
            sleep_s(0.01);
            peak = std::max(peak, resident_mib());
        } while (!delivered);
    });
    launch_work(by_devlog{}, calls);
    deliver();
    delivered = true;
    sampler.join();
    return peak;
}

static void measure_memory() {
    launch_work(by_devlog{}, 1);
    synchronise();
    const double before = resident_mib();
    start(defaults);
    const discarded scope(stderr);
    figure("once", peak_mib(4) - before);
    figure("ten_times", peak_mib(40) - before);
}

// The host rings, and the kernel answers. So one clock times both ends, and the figure includes the ring's way there.
struct doorbell {
    alignas(128) volatile unsigned rung;
    alignas(128) volatile unsigned echoed;
};

__global__ void answer(doorbell *bell, unsigned rings, bool by_log) {
    const unsigned long long deadline = device_ns() + 20'000'000'000;
    for (unsigned ring = 0; ring < rings; ++ring) {
        while (bell->rung <= ring)
            if (device_ns() > deadline)
                return;
        if (by_log)
            DEVLOG("ring %u", ring);
        else
            bell->echoed = ring + 1;
    }
}

static std::vector<double> arrivals_s; // Between flushes, only the callback touches it.

static void note_arrivals(const devlog_record *const *, size_t count, void *) {
    arrivals_s.insert(arrivals_s.end(), count, now_s());
}

// The first ring also waits for the launch, so it doesn't count.
template <class Pause>
static std::vector<double> callback_latencies_us(unsigned rings, Pause pause) {
    doorbell *bell = pinned<doorbell>(1);
    arrivals_s.clear();
    arrivals_s.reserve(rings + 1);
    answer<<<1, 1>>>(bell, rings + 1, true);
    bell->rung = 1;
    sleep_s(0.05);
    std::vector<double> times(rings);
    for (unsigned ring = 0; ring < rings; ++ring) {
        times[ring] = now_s();
        bell->rung = ring + 2;
        pause();
    }
    deliver();
    require(arrivals_s.size() == rings + 1, "the callback didn't get one record for each ring");
    for (unsigned ring = 0; ring < rings; ++ring)
        times[ring] = (arrivals_s[ring + 1] - times[ring]) * 1e6;
    return times;
}

static double echo_us() {
    constexpr int rings = 1001;
    doorbell *bell = pinned<doorbell>(1);
    answer<<<1, 1>>>(bell, rings, false);
    const double latency = median_of(rings, [bell] {
        const double start = now_s();
        bell->rung = bell->rung + 1;
        while (bell->echoed != bell->rung && now_s() - start < 5) {
        }
        require(bell->echoed == bell->rung, "the kernel doesn't answer");
        return (now_s() - start) * 1e6;
    });
    synchronise();
    return latency;
}

static void measure_latency() {
    devlog_options options = defaults;
    options.callback = note_arrivals;
    start(options);
    figure("echo_us", echo_us());
    const auto spin_50_us = [] {
        for (const double start = now_s(); now_s() - start < 50e-6;) {
        }
    };
    figure("steady_us", median(callback_latencies_us(5000, spin_50_us)));
    // Uneven pauses, so that the rings don't fall into step with the drain thread's naps.
    std::minstd_rand random;
    std::uniform_real_distribution<double> pause_s(0.025, 0.035);
    figure("idle_us", percentile(callback_latencies_us(100, [&] { sleep_s(pause_s(random)); }), 99));
}

__global__ void nothing(int) {}

static void measure_launch() {
    start(defaults);
    std::vector<double> plain, journalled;
    for (int round = 0; round < 11; ++round) {
        plain.push_back(launch_us(5000, [] { nothing<<<1, 32>>>(0); }));
        journalled.push_back(launch_us(5000, [] { DEVLOG_LAUNCH(nothing, 1, 32, 0, nullptr, 0); }));
    }
    figure("plain_us", median(plain));
    figure("journalled_us", median(journalled));
}

int main(int argc, char **argv) {
    const std::map<std::string, void (*)()> measurements{{"start", measure_start},
                                                         {"idle", measure_idle},
                                                         {"memory", measure_memory},
                                                         {"latency", measure_latency},
                                                         {"launch", measure_launch}};
    require(argc == 2 && measurements.count(argv[1]) == 1,
            "usage: bench_host start | idle | memory | latency | launch");
    measurements.at(argv[1])();
}
