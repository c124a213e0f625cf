// Measures the write path alone: records a second, and the cycles for which one call holds a thread.
#include "work.cuh"

#include <map>

using namespace bench;

constexpr size_t ring_bytes = size_t{256} << 20;
constexpr unsigned ring_cells = ring_bytes / sizeof(uint4);

// The bus's limit: only the values, with no ticket, in as few stores as they fit.
struct by_plain_stores {
    uint4 *ring;
    bool one_lane;

    __device__ void operator()(unsigned thread, unsigned call, float value) const {
        const unsigned record = call * work_threads + thread;
        if (one_lane) {
            ring[record / 32 % ring_cells] = {thread, call, __float_as_uint(value), 0};
        } else {
            reinterpret_cast<uint2 *>(ring)[record % ring_cells] = {thread, call};
            reinterpret_cast<float *>(ring + ring_cells / 2)[record % ring_cells] = value;
        }
    }
};

// The least that a queue can do: a ticket and one 16-byte release store, with no time, site or thread.
struct by_bare_queue {
    uint4 *ring;
    unsigned *tickets;

    __device__ void operator()(unsigned thread, unsigned call, float value) const {
        uint4 *cell = ring + atomicAdd(tickets, 1U) % ring_cells;
        const unsigned long long low = thread | static_cast<unsigned long long>(call) << 32;
        const unsigned long long high = __float_as_uint(value) | 1ULL << 63;
        asm volatile("st.release.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(cell), "l"(low), "l"(high) : "memory");
    }
};

__device__ __forceinline__ unsigned cycles() {
    unsigned now;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(now)::"memory");
    return now;
}

// Each of these gives the cycles of one call.
template <class Way>
struct whole_call {
    Way way;

    __device__ unsigned operator()(unsigned call) const {
        const unsigned start = cycles();
        way(threadIdx.x, call, static_cast<float>(call));
        return cycles() - start;
    }
};

struct by_mark {
    __device__ void operator()(unsigned, unsigned call, float) const { DEVLOG_MARK("call %u", call); }
};

struct mark_entry {
    __device__ unsigned operator()(unsigned call) const {
        const unsigned start = cycles();
        DEVLOG_MARK("call %u", call);
        return cycles() - start;
    }
};

constexpr unsigned timed_calls = 21;

// The blocks take turns, and the pauses let the stores land, so that each call meets an idle chip.
template <class Timed>
__global__ void time_calls(Timed timed, double *held) {
    constexpr long long cycles_a_call = 100000;
    const long long start = clock64();
#pragma unroll 1
    for (unsigned call = blockIdx.x * timed_calls; call < (blockIdx.x + 1) * timed_calls; ++call) {
        while (clock64() - start < call * cycles_a_call) {
        }
        held[call] = timed(call);
    }
}

// It is the mean over the SMs, since an atomic takes far longer from those in the other half of the chip.
template <class Timed>
static void measure_held(const std::string &name, Timed timed, unsigned lanes = 1) {
    int sms = 0;
    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    std::vector<double> held(static_cast<size_t>(sms) * timed_calls);
    double *results = on_device<double>(held.size());
    time_calls<<<sms, lanes>>>(timed, results);
    synchronise();
    CHECK(cudaMemcpy(held.data(), results, held.size() * sizeof(double), cudaMemcpyDeviceToHost));
    double sum = 0;
    for (auto first = held.begin(); first != held.end(); first += timed_calls)
        sum += median({first, first + timed_calls});
    figure(name + ".held", sum / sms);
}

using rates = std::map<std::string, std::vector<double>>;

template <class Way>
static void add_rate(std::vector<double> &rates_so_far, Way way, unsigned calls, unsigned lanes) {
    double records = 0;
    kernel_s([&] { launch_work(way, 1, lanes); });
    devlog_flush();
    const double seconds = kernel_s([&] { records = launch_work(way, calls, lanes); });
    // The next run starts with the host at rest, as this one did.
    devlog_flush();
    rates_so_far.push_back(records / seconds / 1e6);
}

template <class Way>
static void add_rates(rates &all, const std::string &name, Way all_lanes, Way one_lane, unsigned calls) {
    add_rate(all[name + ".all"], all_lanes, calls, 32);
    add_rate(all[name + ".one"], one_lane, calls * 4, 1);
}

int main() {
    give_printf_room();
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.output = DEVLOG_OUTPUT_NONE;
    options.on_full = DEVLOG_ON_FULL_OVERWRITE;
    options.ring_bytes = ring_bytes;
    start(options);

    uint4 *ring = pinned<uint4>(ring_cells);
    const by_bare_queue bare{ring, on_device<unsigned>(1)};
    const by_plain_stores plain{ring, true};

    // The bus's speed drifts, so the ways take turns.
    rates all;
    for (int round = 0; round < 11; ++round) {
        add_rates(all, "plain", by_plain_stores{ring, false}, plain, 32);
        add_rates(all, "bare", bare, bare, 32);
        add_rates(all, "devlog", by_devlog{}, by_devlog{}, 32);
    }
    for (int round = 0; round < 3; ++round)
        add_rates(all, "printf", by_printf{}, by_printf{}, 2);
    for (const auto &[name, measured] : all)
        figure(name, median(measured));

    measure_held("plain", whole_call<by_plain_stores>{plain});
    measure_held("bare", whole_call<by_bare_queue>{bare});
    measure_held("devlog", whole_call<by_devlog>{});
    measure_held("devlog_warp", whole_call<by_devlog>{}, 32);
    measure_held("mark", whole_call<by_mark>{});
    measure_held("mark_entry", mark_entry{});
    measure_held("printf", whole_call<by_printf>{});
    measure_held("printf_warp", whole_call<by_printf>{}, 32);
}
