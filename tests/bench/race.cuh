// Times variants of a kernel against one another. A problem launches its kernel with a probe, and checks the result.
#ifndef DEVLOG_BENCH_RACE_CUH
#define DEVLOG_BENCH_RACE_CUH

#include "work.cuh"

#include <functional>

namespace bench {

struct variant {
    std::string name;
    std::function<void()> launch;
    std::vector<double> times_us;
};

template <class Probe, class Problem>
variant checked(const Problem &problem, const std::string &name) {
    const unsigned wrong = problem.template launch_and_count_wrong<Probe>();
    require(wrong == 0, name + " gave " + std::to_string(wrong) + " wrong elements");
    return {name, [&problem] { problem.template launch<Probe>(); }, {}};
}

// The variants take turns, and each round starts one further on, so that a drifting clock favours none.
inline void race(std::vector<variant> variants, size_t rounds, int launches) {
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

// Starts logging into a callback that does nothing.
inline void start_quietly() {
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.callback = [](const devlog_record *const *, size_t, void *) {};
    start(options);
}

} // namespace bench

#endif
