// Measures the standard work from the launch until it is delivered, with the default ring and one output.
#include "work.cuh"

using namespace bench;

static size_t received; // devlog_flush orders the callback's stores before the main thread's loads.

static void receive(const devlog_record *const *records, size_t count, void *) {
    for (size_t i = 0; i < count; ++i)
        received += devlog_record_kind(records[i]) == DEVLOG_KIND_LOG;
}

struct result {
    double rate;   // Millions of records a second
    double logged; // In all runs
};

template <class Way, class Finish>
static result measure(Way way, int runs, unsigned calls, Finish finish) {
    double logged = launch_work(way, 1, 1);
    finish();
    const double rate = median_of(runs, [&] {
        const double start = now_s();
        const double records = launch_work(way, calls);
        finish();
        logged += records;
        return records / (now_s() - start) / 1e6;
    });
    return {rate, logged};
}

static void report(const result &measured) {
    figure("rate", measured.rate);
    figure("logged", measured.logged);
}

// First into the file, whose lines run.py counts, then into /dev/null, which leaves out the file system's time.
template <class Way, class Finish>
static void measure_text(FILE *stream, Way way, unsigned calls, Finish finish) {
    report(measure(way, 3, calls, finish));
    const double rate = [&] {
        const discarded scope(stream);
        return measure(way, 3, calls, finish).rate;
    }();
    figure("discarded_rate", rate);
}

int main(int argc, char **argv) {
    const std::string output = argc > 1 ? argv[1] : "";
    devlog_options options = DEVLOG_OPTIONS_INIT;
    if (output == "printf") {
        give_printf_room();
        measure_text(stdout, by_printf{}, 2, [] {
            synchronise();
            std::fflush(stdout);
        });
    } else if (output == "text") {
        start(options);
        measure_text(stderr, by_devlog{}, 6, deliver);
    } else if (output == "callback") {
        options.callback = receive;
        start(options);
        report(measure(by_devlog{}, 5, 64, deliver));
        figure("received", static_cast<double>(received));
    } else {
        require(output == "archive" && argc == 3, "usage: bench_deliver printf | text | callback | archive FILE");
        options.output = DEVLOG_OUTPUT_NONE;
        options.file = argv[2];
        start(options);
        report(measure(by_devlog{}, 3, 8, deliver));
    }
}
