// The program whose runs the tests of `devlog diff` and `devlog stats` read. Its arguments are steps, as in `sums=3`.
// A step's number says which of its values to make wrong, where 0 is none. It is built twice.
#include <devlog/devlog.cuh>

#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#ifdef EDITED
#line 1000 "elsewhere/compared.cpp"
using real = double;
#else
using real = float;
#endif

struct cell {
    int row;
    float weight;
};

template <>
struct devlog::fields<cell> {
    static auto of(const cell &c) { return DEVLOG_FIELDS(c.row, c.weight); }
};

struct extent {
#ifdef EDITED
    int columns, rows;
#else
    int rows, columns;
#endif
};

template <>
struct devlog::fields<extent> {
#ifdef EDITED
    static auto of(const extent &e) {
        return DEVLOG_FIELDS(e.columns, e.rows);
    }
#else
    static auto of(const extent &e) {
        return DEVLOG_FIELDS(e.rows, e.columns);
    }
#endif
};

namespace {

void sums(int wrong) {
    real sum = 0;
    for (int i = 1; i <= 10; ++i) {
        sum += i == wrong ? real{0.75} : real{0.5};
        DEVLOG("step %d sum %v at %p", i, sum, &sum);
    }
}

void tenth(int) {
    const real x = static_cast<real>(0.1);
    DEVLOG("a tenth is %v", x);
}

template <class Number>
void instance(Number x) {
    DEVLOG("instance %v", x);
}

void extremes(int) {
    instance(-3);
    instance(~0ULL - 1);
    instance(~0ULL);
    for (const double x : {1.0, std::nan(""), -HUGE_VAL, 4.0, std::nan("")})
        DEVLOG_WARN("%s %v", "x is", x);
}

// Four threads run one after another, in one order or the other.
void workers(int wrong, bool backwards) {
    for (int turn = 0; turn < 4; ++turn) {
        std::thread([=] {
            const int worker = backwards ? 3 - turn : turn;
            DEVLOG("ready");
            for (int i = 0; i < 3; ++i) {
                const float part = static_cast<float>(worker + i) + (worker == wrong && i == 1 ? 0.5F : 0.0F);
                DEVLOG("worker %d has %v", worker, part);
            }
        }).join();
    }
}

void tile(int wrong) {
    float scores[8][8];
    for (int i = 0; i < 64; ++i)
        scores[i / 8][i % 8] = static_cast<float>(i + (wrong != 0 && i >= wrong ? i == 60 ? 9 : 1 : 0));
    DEVLOG_TILE("scores", &scores[0][0], 8, 8, 8);
}

void cells(int wrong) {
    const cell pair[2] = {{1, 0.5F}, {3, wrong != 0 ? NAN : 1.5F}};
    DEVLOG("cells %v", pair);
}

// The edited build has the fields in the other order.
void extents(int swapped) {
    const extent size = swapped != 0 ? extent{2, 1} : extent{1, 2};
    DEVLOG("size %v", size);
}

// Every element but the last is a little off, and that one is a NaN.
void spoiled(int wrong) {
    std::vector<float> values(8, wrong != 0 ? 1.5F : 1.0F);
    values.back() = wrong != 0 ? NAN : 1.0F;
    DEVLOG("spoiled %v", devlog::span(values.data(), values.size()));
}

void null_rows(int wrong) {
    const int values[4] = {};
    const int *start = wrong != 0 ? nullptr : values;
    DEVLOG("flat %v", devlog::span(start, 4));
    DEVLOG_TILE("square", start, 2, 2, 2);
}

#define SHOW_BOTH(first, second)                                                                                       \
    DEVLOG("shown %d", first);                                                                                         \
    DEVLOG("shown %d", second)

void one_line(int) {
    const int low = 1, high = 1000;
    SHOW_BOTH(low, high);
}

// The row is far larger than one entry. It has `length` elements, of which the last is `last`.
void row(int length, int last) {
    std::vector<int> values(static_cast<size_t>(length), 1);
    values.back() = last;
    DEVLOG("row %d", devlog::span(values.data(), values.size()));
}

void spans(int microseconds) {
    for (int k = 0; k < 3; ++k) {
        DEVLOG_SPAN("turn %d", k);
        std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
    }
}

void count(int records) {
    for (int n = 0; n < records; ++n)
        DEVLOG("record %d", n);
}

void failures(int times) {
    for (int i = 0; i < times; ++i)
        DEVLOG_EXPECT(i < 0, "i=%d", i);
}

void every(int wrong) {
    for (int k = 0; k < 30; ++k)
        DEVLOG_EVERY(10, "turn %d", k == wrong && wrong != 0 ? -1 : k);
}

void awkward(int wrong) {
    DEVLOG("\x1b[2J\t%s", wrong != 0 ? "two\nlines\x1b[1A\xff" : "plain");
}

void pause_here(int) {
    std::puts("paused");
    (void)std::fflush(stdout);
    (void)std::getchar();
}

} // namespace

int main(int word_count, char **words) {
    const std::map<std::string, void (*)(int)> steps = {
        {"sums", sums},
        {"tenth", tenth},
        {"extremes", extremes},
        {"workers", [](int wrong) { workers(wrong != 0 ? wrong : -1, false); }},
        {"backwards", [](int wrong) { workers(wrong != 0 ? wrong : -1, true); }},
        {"tile", tile},
        {"cells", cells},
        {"extents", extents},
        {"spoiled", spoiled},
        {"null_rows", null_rows},
        {"one_line", one_line},
        {"row", [](int last) { row(16000, last); }},
        {"row_of", [](int length) { row(length, 0); }},
        {"spans", spans},
        {"count", count},
        {"failures", failures},
        {"every", every},
        {"awkward", awkward},
        {"bar", [](int rows) { DEVLOG_PROGRESS_ADD("rows", rows, 100); }},
        {"pause", pause_here},
        {"kill", [](int) { std::raise(SIGKILL); }},
    };
    devlog_start(nullptr);
    for (int i = 1; i < word_count; ++i) {
        const std::string word = words[i];
        const std::size_t equals = word.find('=');
        const auto step = steps.find(word.substr(0, equals));
        if (step == steps.end())
            return 98;
        step->second(equals == std::string::npos ? 0
                                                 : static_cast<int>(std::strtol(words[i] + equals + 1, nullptr, 10)));
    }
}
