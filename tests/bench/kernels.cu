// Measures what statements add to two real kernels.
#undef NDEBUG // Plain assert is a baseline.

#include "matmul_problem.cuh"
#include "race.cuh"
#include "stream.cuh"

#include <cassert>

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

// The waits' own baseline is a bare spin, as DEVLOG_WAIT is. It needs no deadline, since the plain kernel has run
// first.
struct bare_wait : no_probe {
    template <class Ready>
    PROBE wait(unsigned, Ready ready) {
        while (!ready()) {
        }
    }
};

struct marked_wait : no_probe {
    template <class Ready>
    PROBE wait(unsigned stage, Ready ready) {
        DEVLOG_MARK("stage %u", stage);
        bare_wait::wait(stage, ready);
    }
};

struct watched_wait : no_probe {
    template <class Ready>
    PROBE wait(unsigned stage, Ready ready) {
        DEVLOG_WAIT(ready(), "stage %u", stage);
    }
};

static void measure_waits(const matmul::problem &problem) {
    race({checked<no_probe>(problem, "plain"), checked<bare_wait>(problem, "bare_wait"),
          checked<watched_wait>(problem, "watched_wait"), checked<marked_wait>(problem, "marked_wait")},
         31, 4);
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
    require(kernel == "stream" || kernel == "matmul" || kernel == "waits",
            "usage: bench_kernels stream | matmul | waits");
    require(matmul::is_supported(), "these kernels are built for a Hopper GPU");
    give_printf_room();
    start_quietly();
    if (kernel == "stream") {
        measure(stream::problem(), {});
    } else if (kernel == "waits") {
        measure_waits(matmul::problem());
    } else {
        const matmul::problem problem;
        measure(problem, {checked<producer>(problem, "producer")});
    }
}
