// Measures what statements add to two real kernels.
#undef NDEBUG // Plain assert is a baseline.

#include "matmul_problem.cuh"
#include "stream.cuh"
#include "work.cuh"

#include <cassert>
#include <functional>

using namespace bench;

#define PROBE static __device__ __forceinline__ void

struct never_runs : no_probe {
    PROBE in_loop(bool rare, int tile, int step) {
        if (rare)
            DEVLOG("tile %d step %d thread %u", tile, step, threadIdx.x);
    }
};

struct printf_never_runs : no_probe {
    PROBE in_loop(bool rare, int tile, int step) {
        if (rare)
            printf("tile %d step %d thread %u\n", tile, step, threadIdx.x);
    }
};

struct below_level : no_probe {
    PROBE in_loop(bool, int tile, int step) { DEVLOG_DEBUG("tile %d step %d thread %u", tile, step, threadIdx.x); }
};

struct assertion : no_probe {
    PROBE in_loop(bool rare, int tile, int step) { DEVLOG_ASSERT(!rare, "tile %d step %d", tile, step); }
};

struct plain_assertion : no_probe {
    PROBE in_loop(bool rare, int, int) { assert(!rare); }
};

struct each_tile : no_probe {
    template <class Work>
    PROBE around_tile(int tile, Work work) {
        DEVLOG_MARK("tile %d", tile);
        work();
    }
    PROBE after_tile(int tile, float value) { DEVLOG("tile %d value %f", tile, value); }
};

struct printf_each_tile : no_probe {
    PROBE after_tile(int tile, float value) { printf("tile %d value %f\n", tile, value); }
};

struct producer : no_probe {
    PROBE in_producer(int tile, int row, int column) { DEVLOG("tile %d at %d, %d", tile, row, column); }
};

struct variant {
    std::string name;
    std::function<void()> launch;
    std::vector<double> times_us;
};

template <class Probe, class Problem>
static variant checked(const Problem &problem, const std::string &name) {
    const unsigned wrong = problem.template launch_and_count_wrong<Probe>();
    require(wrong == 0, name + " gave " + std::to_string(wrong) + " wrong elements");
    return {name, [&problem] { problem.template launch<Probe>(); }, {}};
}

// The variants take turns, and each round starts one further on, so that a drifting clock favours none.
static void race(std::vector<variant> variants, size_t rounds, int launches) {
    for (size_t round = 0; round < rounds; ++round) {
        for (size_t i = 0; i < variants.size(); ++i) {
            variant &next = variants[(round + i) % variants.size()];
            // The GPU is busy with this one while the timed ones are queued.
            next.launch();
            const double seconds = kernel_s([&] {
                for (int launch = 0; launch < launches; ++launch)
                    next.launch();
            });
            next.times_us.push_back(seconds * 1e6 / launches);
            deliver();
        }
    }
    for (const variant &each : variants)
        figure(each.name, median(each.times_us));
}

template <class Problem>
static void measure(const Problem &problem, std::vector<variant> variants) {
    variants.push_back(checked<no_probe>(problem, "plain"));
    variants.push_back(checked<never_runs>(problem, "never_runs"));
    variants.push_back(checked<below_level>(problem, "below_level"));
    variants.push_back(checked<each_tile>(problem, "each_tile"));
    variants.push_back(checked<assertion>(problem, "assertion"));
    variants.push_back(checked<plain_assertion>(problem, "plain_assertion"));
    race(variants, 63, 4);
    // Apart, because the driver's work for printf delays the launches around it.
    race({checked<printf_never_runs>(problem, "printf_never_runs")}, 9, 4);
    race({checked<printf_each_tile>(problem, "printf_each_tile")}, 3, 1);
}

int main(int argc, char **argv) {
    const std::string kernel = argc == 2 ? argv[1] : "";
    require(kernel == "stream" || kernel == "matmul", "usage: bench_kernels stream | matmul");
    require(matmul::is_supported(), "these kernels are built for a Hopper GPU");
    give_printf_room();
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.callback = [](const devlog_record *const *, size_t, void *) {};
    start(options);
    if (kernel == "stream") {
        measure(stream::problem(), {});
    } else {
        const matmul::problem problem;
        measure(problem, {checked<producer>(problem, "producer")});
    }
}
