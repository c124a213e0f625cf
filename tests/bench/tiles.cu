// Measures what spans, and statements with a whole accumulator, add to the matrix product.
//
// run.py also compiles this with -DONLY=accumulator_off or -DONLY=printf_loop_off, to time that one kernel's build.
#include "matmul.cuh"

#include <cstdio>

#ifndef WITHOUT_DEVLOG
#include <devlog/devlog.cuh>
#endif
#ifndef ONLY
#include "matmul_problem.cuh"
#include "race.cuh"
#endif

using namespace bench;

#define PROBE static __device__ __forceinline__ void

__device__ int prints;

struct printf_loop_off : no_probe {
    PROBE with_sums(const float (&sums)[128]) {
#pragma unroll
        for (int i = 0; i < 128; ++i) {
            if (prints != 0)
                printf("sums[%d] %.2f\n", i, sums[i]);
        }
    }
};

#ifndef WITHOUT_DEVLOG
struct accumulator_off : no_probe {
    PROBE with_sums(const float (&sums)[128]) { DEVLOG_DEBUG("sums %.2f", sums); }
};
#endif

#ifdef ONLY
template __global__ void matmul::product<ONLY>(const __grid_constant__ CUtensorMap, const __grid_constant__ CUtensorMap,
                                               float *, int);
#else

struct finite_sums : no_probe {
    PROBE with_sums(const float (&sums)[128]) { DEVLOG_EXPECT_FINITE(sums); }
};

struct span_each_tile : no_probe {
    template <class Work>
    PROBE around_tile(int tile, Work work) {
        DEVLOG_SPAN("tile %d", tile);
        work();
    }
};

// The time that each warp of each block has spent in spans. Only the drain thread adds to it.
static std::vector<double> span_ns;

static void add_spans(const devlog_record *const *records, size_t count, void *) {
    for (size_t i = 0; i < count; ++i) {
        char json[1024];
        devlog_record_json(records[i], json, sizeof json);
        const char *duration = std::strstr(json, "\"duration_ns\":");
        const size_t warp = devlog_record_block(records[i], 0) * 32 + devlog_record_thread(records[i], 0) / 32;
        span_ns.resize(std::max(span_ns.size(), warp + 1));
        span_ns[warp] += duration != nullptr ? std::strtod(std::strchr(duration, ':') + 1, nullptr) : 0;
    }
}

// A kernel lasts as long as its busiest warp, which is inside a span for all but its start. The launches' records fit
// in the ring, so that no warp waits for this program's slow callback.
static void compare_spans_with_the_kernel(const matmul::problem &problem) {
    constexpr int launches = 8;
    deliver();
    span_ns.clear();
    const double seconds = kernel_s([&] {
        for (int launch = 0; launch < launches; ++launch)
            problem.launch<span_each_tile>();
    });
    deliver();
    require(!span_ns.empty(), "no span was recorded");
    figure("kernel_with_spans", seconds * 1e6 / launches);
    figure("spans_of_the_busiest_warp", *std::max_element(span_ns.begin(), span_ns.end()) / 1e3 / launches);
}

int main() {
    require(matmul::is_supported(), "this kernel is built for a Hopper GPU");
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.callback = add_spans;
    start(options);
    const matmul::problem problem;
    race({checked<no_probe>(problem, "plain"), checked<accumulator_off>(problem, "accumulator_off"),
          checked<finite_sums>(problem, "finite_sums"), checked<span_each_tile>(problem, "span_each_tile")},
         63, 4);
    compare_spans_with_the_kernel(problem);
    // Apart, because the driver's work for printf delays the launches around it.
    race({checked<printf_loop_off>(problem, "printf_loop_off")}, 9, 4);
}

#endif
