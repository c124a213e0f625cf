// Statements with arrays, structs, counts and spans, compiled against the tests' port.
#include "composites.h"

#include "warp.h"

#define DEVLOG_DETAIL_TEST_PORT "warp_port.h"
#define DEVLOG_DETAIL_UNREGISTERED
#include <devlog/devlog.cuh>

#include <array>
#include <limits>

// The header knows these types by name and size alone, so the tests need no toolkit to make them.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
struct __half {
    uint16_t bits;
};
struct __nv_fp8_e4m3 {
    uint8_t bits;
};
struct __nv_fp8x2_e5m2 {
    uint16_t bits;
};
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

namespace {

struct Coord {
    int m, n;
};

template <class T>
struct Work {
    char name[6];
    Coord at;
    T weights[3];
    bool done;

    int size() const { return at.m * at.n; }
};

struct Row {
    const short *first;
    int length;
};

struct fragment {
    float x[2];
};

struct pair_of_floats {
    float x, y;
};

template <class T, int Count>
struct Swapped {
    T x, y;

    const T &operator[](int index) const { return index == 0 ? x : y; }
};

template <class T, int Count>
struct Vector {
    T x, y, z;

    const T &operator[](int index) const { return index == 0 ? x : index == 1 ? y : z; }
};

struct Padded {
    short x[3];
};

} // namespace

template <>
struct devlog::fields<Swapped<int, 2>> {
    static auto of(const Swapped<int, 2> &v) { return DEVLOG_FIELDS(v.y, v.x); }
};

template <>
struct devlog::fields<Padded> {
    static auto of(const Padded &p) {
        const int sums[2] = {p.x[0] + p.x[1], p.x[1] + p.x[2]};
        return DEVLOG_FIELDS(p.x, sums);
    }
};

template <>
struct devlog::fields<Coord> {
    static auto of(const Coord &c) { return DEVLOG_FIELDS(c.m, c.n); }
};

template <class T>
struct devlog::fields<Work<T>> {
    static auto of(const Work<T> &w) { return DEVLOG_FIELDS(w.name, w.at, w.weights, w.done, w.size(), w.at.m + 1); }
};

template <>
struct devlog::fields<Row> {
    static auto of(const Row &row) { return devlog::span(row.first, row.length); }
};

void log_arrays(uint32_t lane, void *) {
    const float reals[2] = {0.5F, static_cast<float>(lane)};
    const signed char nested[2][3] = {{1, -2, 3}, {-128, 5, 127}};
    const std::array<unsigned short, 3> standard{65535, 0, 10};
    const char words[2][4] = {"ab", {'c', 'd', 'e', 'f'}};
    const fragment piece{{1, 2}};
    DEVLOG("%.2f %d %04x %v %v %s", reals, nested, standard, words, piece, words[0]);
}

void log_structs(uint32_t lane, void *) {
    const Coord where{3, static_cast<int>(lane)};
    const Work<__half> work{"a\"b", {2, -4}, {{0x3c00}, {0xc000}, {0x7c00}}, true};
    DEVLOG("%v %v %x", where, work, where);
}

void log_rare_numbers(uint32_t, void *) {
    const __uint128_t largest = ~__uint128_t{0};
    const __int128_t wide[2] = {-static_cast<__int128_t>(largest >> 1) - 1, -7};
    const __nv_fp8_e4m3 small[4] = {{0x7e}, {0x81}, {0x7f}, {0x38}};
    const __nv_fp8x2_e5m2 pair{0xfc3e};
    DEVLOG("%u %#x %d %v %.1f", largest, largest, wide, small, pair);
}

void log_sequences(uint32_t, void *) {
    const short numbers[7] = {0, -1, 2, -3, 4, -5, 6};
    const Coord coords[2] = {{1, 2}, {3, 4}};
    const unsigned char rows[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 255}};
    const auto odd = devlog::span(numbers + 5, 3, -2);
    const auto none = devlog::span(numbers, -1);
    const auto null = devlog::span(static_cast<const int *>(nullptr), 2);
    const auto structs = devlog::span(coords, 2);
    const auto outer_rows = devlog::span(rows, 2U, 2);
    const Row taught{numbers, 2};
    DEVLOG("%d %d %d %v %d %d", odd, none, null, structs, outer_rows, taught);
}

void log_lookalikes(uint32_t, void *) {
    const Swapped<int, 2> swapped[1] = {{1, 2}};
    const Padded padded[2] = {{{1, 2, 3}}, {{4, 5, 6}}};
    const Vector<int, 3> vector{1, 2, 3};
    __extension__ const struct {
        char before[0];
        char text[6];
    } header{{}, "empty"};
    DEVLOG("%v %v %v %v %s", swapped, devlog::span(swapped, 1), devlog::span(padded, 2), vector, header.before);
}

void log_tiles(uint32_t, void *) {
    const float scores[2][4] = {{1, -2.5F, 300, 9}, {40, 5, std::numeric_limits<float>::quiet_NaN(), 9}};
    DEVLOG_TILE("100% \x1b", &scores[0][0], 2, 3, 4);
    DEVLOG_TILE("whole", scores);
    DEVLOG_TILE("corner", scores, 2, 2, 4);
    DEVLOG_TILE("none", scores[0], 2, 0);
}

void log_not_finite(uint32_t, void *verdicts) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const double largest = std::numeric_limits<double>::max();
    const double nested[2][2] = {{largest, 0}, {-infinity, infinity}};
    const __half halves[4] = {{0x7bff}, {0xfbff}, {0}, {0x7c01}};
    const pair_of_floats vector{1, std::numeric_limits<float>::infinity()};
    const __nv_fp8_e4m3 fp8[2] = {{0x7e}, {0xff}};
    const bool passed[] = {DEVLOG_EXPECT_FINITE(largest),
                           DEVLOG_EXPECT_FINITE(-infinity),
                           DEVLOG_EXPECT_FINITE(nested),
                           DEVLOG_EXPECT_FINITE(devlog::span(halves, 3)),
                           DEVLOG_EXPECT_FINITE(devlog::span(halves + 1, 2, 2)),
                           DEVLOG_EXPECT_FINITE(vector),
                           DEVLOG_EXPECT_FINITE(fp8)};
    for (const bool each : passed)
        *static_cast<uint32_t *>(verdicts) = *static_cast<uint32_t *>(verdicts) << 1 | (each ? 1U : 0U);
}

void log_long_record(uint32_t lane, void *argument) {
    const long_record &record = *static_cast<const long_record *>(argument);
    uint32_t fixed[20];
    for (uint32_t i = 0; i < 20; ++i)
        fixed[i] = lane + i;
    const auto first = devlog::span(record.first + lane, record.count), second = first;
    if (record.fails)
        DEVLOG_EXPECT(false, "%u %u %s %u %u", lane, fixed, "between", first, second);
    else
        DEVLOG("%u %u %s %u %u", lane, fixed, "between", first, second);
}

void log_once(uint32_t, void *evaluations) {
    DEVLOG_ONCE("%u", ++*static_cast<uint32_t *>(evaluations));
}

void log_every_fifth(uint32_t, void *evaluations) {
    DEVLOG_EVERY(5, "%u", ++*static_cast<uint32_t *>(evaluations));
}

void log_spans(uint32_t lane, void *) {
    const auto pass = [lane](uint64_t ns) {
        warp_converge();
        warp_clock_ns += lane == 3 ? ns : 0;
        warp_converge();
    };
    int k = 7;
    DEVLOG_SPAN("outer k=%d lane %u", k, lane);
    pass(2000);
    ++k;
    DEVLOG_SPAN("inner %s", "one");
    pass(1000);
}

uint32_t remainder_as_a_counter_does(uint64_t number, uint32_t period) {
    return devlog::detail::remainder_of(number, period);
}
