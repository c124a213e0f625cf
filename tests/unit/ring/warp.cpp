// Runs the lanes of a warp on CPU threads, one at a time.
#include "warp.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

uint64_t warp_clock_ns;

namespace {

struct run {
    const warp *shape = nullptr;
    std::mutex baton; // A lane holds it whenever it runs.
    std::condition_variable changed;
    uint32_t alive = 0;
    uint32_t exchanging = 0;
    uint32_t converging = 0;
    uint32_t asked_for[32] = {};
    uint32_t brought[32] = {};
    uint32_t delivered[32][32] = {};
    uint32_t together[32] = {};
    unsigned stopped = 0;
};

struct lane_state {
    run *whole;
    uint32_t lane;
    std::unique_lock<std::mutex> *lock;
};

thread_local lane_state here;

// As on a GPU, lanes meet only those that named the same lanes.
bool all_asked_for(const run &whole, uint32_t lanes) {
    for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
        if (whole.asked_for[__builtin_ctz(rest)] != lanes)
            return false;
    }
    return true;
}

void release_converged(run &whole) {
    if (whole.converging == 0 || (whole.converging | whole.exchanging) != whole.alive)
        return;
    for (uint32_t lane = 0; lane < 32; ++lane)
        whole.together[lane] = (whole.converging >> lane & 1) != 0 ? whole.converging : whole.together[lane];
    whole.converging = 0;
    whole.changed.notify_all();
}

void run_lane(run &whole, uint32_t lane, void (*body)(uint32_t, void *), void *argument) {
    std::unique_lock<std::mutex> lock(whole.baton);
    const lane_state outer = here;
    here = {&whole, lane, &lock};
    body(lane, argument);
    here = outer;
    whole.alive &= ~(1U << lane);
    release_converged(whole);
}

} // namespace

unsigned warp_run(const warp *shape, void (*body)(uint32_t lane, void *argument), void *argument) {
    run whole;
    whole.shape = shape;
    whole.alive = shape->lanes;
    std::vector<std::thread> threads;
    for (uint32_t rest = shape->lanes & (shape->lanes - 1); rest != 0; rest &= rest - 1)
        threads.emplace_back(run_lane, std::ref(whole), __builtin_ctz(rest), body, argument);
    run_lane(whole, static_cast<uint32_t>(__builtin_ctz(shape->lanes)), body, argument);
    for (std::thread &thread : threads)
        thread.join();
    return whole.stopped;
}

const warp *warp_current() {
    return here.whole->shape;
}
uint32_t warp_lane() {
    return here.lane;
}
void warp_stop() {
    ++here.whole->stopped;
}

void warp_exchange(uint32_t lanes, uint32_t value, uint32_t values[32]) {
    run &whole = *here.whole;
    const uint32_t bit = 1U << here.lane;
    whole.brought[here.lane] = value;
    whole.asked_for[here.lane] = lanes;
    whole.exchanging |= bit;
    if ((whole.exchanging & lanes) == lanes && all_asked_for(whole, lanes)) {
        for (uint32_t rest = lanes; rest != 0; rest &= rest - 1)
            std::copy_n(whole.brought, 32, whole.delivered[__builtin_ctz(rest)]);
        whole.exchanging &= ~lanes;
        whole.changed.notify_all();
    }
    release_converged(whole);
    whole.changed.wait(*here.lock, [&] { return (whole.exchanging & bit) == 0; });
    std::copy_n(whole.delivered[here.lane], 32, values);
}

uint32_t warp_converge() {
    run &whole = *here.whole;
    const uint32_t bit = 1U << here.lane;
    whole.converging |= bit;
    release_converged(whole);
    whole.changed.wait(*here.lock, [&] { return (whole.converging & bit) == 0; });
    return whole.together[here.lane];
}
