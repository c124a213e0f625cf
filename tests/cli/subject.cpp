// The program that the command's tests watch. Its arguments are steps, such as `count=100 pause abort`.
#include <devlog/devlog.cuh>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include <unistd.h>

namespace {

std::uint64_t next_record = 0;

void count(std::uint64_t records) {
    for (const std::uint64_t end = next_record + records; next_record < end; ++next_record) {
        const std::uint64_t n = next_record;
        DEVLOG("record %d", n);
    }
}

// Each record carries its own check, which doesn't compress.
void noise(unsigned worker, std::uint64_t records) {
    for (std::uint64_t n = 0; n < records; ++n) {
        const std::uint64_t mixed = (n + worker + 1) * 0x9e3779b97f4a7c15U;
        const auto check = static_cast<unsigned>((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U >> 32);
        DEVLOG("worker %u noise %d check %u", worker, n, check);
    }
}

void crowd(std::uint64_t records) {
    std::thread threads[4];
    for (unsigned worker = 0; worker < 4; ++worker)
        threads[worker] = std::thread(noise, worker, records);
    for (std::thread &thread : threads)
        thread.join();
}

void levels(std::uint64_t) {
    DEVLOG_DEBUG("a detail");
    DEVLOG("a fact");
    DEVLOG_WARN("a doubt");
    DEVLOG_ERROR("a fault");
}

void awkward(std::uint64_t) {
    for (const char *text : {"a \"quote\" and a \\", "one\n12:00:00.000000 forged.cu:1 host thread 1: two\r",
                             "\x1b[2J\x1b[1A\a\b\x7f", "bad \xff\xc0 bytes", "csi \302\2332J", "caf\xc3\xa9"})
        DEVLOG("text %s", text);
    const double nan = std::nan(""), infinity = HUGE_VAL;
    const std::uint64_t large = UINT64_MAX;
    const std::int64_t small = INT64_MIN;
    DEVLOG("numbers %f %f %u %d", nan, infinity, large, small);
}

// Tells the test that the steps so far are done, and waits for its word.
void pause_here(std::uint64_t) {
    std::puts("paused");
    (void)std::fflush(stdout);
    if (std::getchar() == EOF)
        _exit(99);
}

void stuck(std::uint64_t stage) {
    DEVLOG_MARK("wait full[%d]", stage);
    pause_here(0);
}

// One wait ends at its third look, and the next lasts 20 ms.
void waits(std::uint64_t) {
    int looks = 0;
    DEVLOG_WAIT(++looks == 3, "a short wait");
    int evaluated = 0;
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
    int turns = 0;
    const auto over = [&] { return ++turns > 1000 && std::chrono::steady_clock::now() > end; };
    DEVLOG_WAIT(over(), "a long wait %d", ++evaluated);
    DEVLOG("looks %d, evaluated %d", looks, evaluated);
}

// Logs without rest, until the test's word.
void flood(std::uint64_t) {
    std::atomic<bool> stop{false};
    std::thread writer([&] {
        while (!stop)
            count(100);
    });
    pause_here(0);
    stop = true;
    writer.join();
}

void tile(std::uint64_t wide) {
    DEVLOG("tile %d", static_cast<int>(wide));
}

void add_rows(std::uint64_t rows) {
    DEVLOG_PROGRESS_ADD("rows", rows, 100);
}

void insist(std::uint64_t i) {
    DEVLOG_ASSERT(i < 10, "i=%d", i);
}

void expect(std::uint64_t i) {
    DEVLOG_EXPECT(i < 10, "i=%d", i);
}

// Claims all the room for statements' text, as a thousand of them would.
void fill_sites(std::uint64_t) {
    devlog::detail::port::control()->site_owners[1] = UINT64_C(1) << 40 | (DEVLOG_SITE_MASK - 1);
    devlog::detail::port::control()->overflow_refused = 1;
}

#ifndef UNLINKED
void start_with_ring(std::uint64_t bytes) {
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.ring_bytes = bytes;
    devlog_start(&options);
}

void take_and_exit(std::uint64_t) {
    devlog_take_failures([](const devlog_record *const *, size_t, void *) { std::exit(0); }, nullptr);
}

// The callback holds the exit up, and then kills the process.
void start_and_die_in_the_exit(std::uint64_t) {
    static std::atomic<bool> exiting{false};
    static thread_local const struct first_to_go {
        ~first_to_go() { exiting = true; }
    } as_the_exit_begins;
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.callback = [](const devlog_record *const *, size_t, void *) {
        while (!exiting)
            std::this_thread::yield();
        std::raise(SIGKILL);
    };
    devlog_start(&options);
}
#endif

constexpr struct {
    const char *name;
    void (*take)(std::uint64_t number);
} steps[] = {
    {"count", count},
    {"crowd", crowd},
    {"levels", levels},
    {"awkward", awkward},
    {"pause", pause_here},
    {"stuck", stuck},
    {"waits", waits},
    {"flood", flood},
    {"tile", tile},
    {"rows", add_rows},
    {"assert", insist},
    {"expect", expect},
    {"fill_sites", fill_sites},
    {"abort", [](std::uint64_t) { std::abort(); }},
    {"raise", [](std::uint64_t number) { std::raise(static_cast<int>(number)); }},
    {"exit", [](std::uint64_t status) { std::exit(static_cast<int>(status)); }},
    {"_exit", [](std::uint64_t status) { _exit(static_cast<int>(status)); }},
    {"_Exit", [](std::uint64_t status) { std::_Exit(static_cast<int>(status)); }},
#ifndef UNLINKED
    {"start", [](std::uint64_t) { devlog_start(nullptr); }},
    {"flush", [](std::uint64_t) { devlog_flush(); }},
    {"stop", [](std::uint64_t) { devlog_stop(); }},
    {"resize", start_with_ring},
    {"take_and_exit", take_and_exit},
    {"start_and_die_in_the_exit", start_and_die_in_the_exit},
    {"close", [](std::uint64_t fd) { close(static_cast<int>(fd)); }},
#endif
};

} // namespace

int main(int word_count, char **words) {
    for (int i = 1; i < word_count; ++i) {
        const std::string word = words[i];
        const std::size_t equals = word.find('=');
        const auto *step = std::find_if(std::begin(steps), std::end(steps),
                                        [&](const auto &each) { return word.substr(0, equals) == each.name; });
        if (step == std::end(steps))
            return 98;
        step->take(std::strtoull(equals == std::string::npos ? "0" : words[i] + equals + 1, nullptr, 10));
    }
}
