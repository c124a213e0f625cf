// Real statements, compiled against the tests' port.
#include "statements.h"

#include "warp.h"

#define DEVLOG_DETAIL_TEST_PORT "warp_port.h"
#define DEVLOG_DETAIL_UNREGISTERED
#include "numbered_statement.cuh"

#include <cstdio>

namespace {

const char *text_of(uint32_t id) {
    return &"the quick brown fox jumps over a lazy dog"[id % 42];
}

// One list of statements, for devlog and for libc alike.
#define EACH_SHAPE(PRINT)                                                                                              \
    switch (shape == SHAPE_MIXED ? id % SHAPE_COUNT : shape) {                                                         \
    case SHAPE_THREE_WORDS:                                                                                            \
        PRINT("%u %x %.2f", id, ~id, static_cast<float>(id % 4096) / 4);                                               \
        break;                                                                                                         \
    case SHAPE_SEVEN_WORDS:                                                                                            \
        PRINT("%u %lld %g %llx", id, -4099LL * id, id / 3.0, 0x9e3779b97f4a7c15ULL * id);                              \
        break;                                                                                                         \
    case SHAPE_STRINGS:                                                                                                \
        PRINT("%u [%s] %c", id, text_of(id), static_cast<char>('a' + id % 26));                                        \
        break;                                                                                                         \
    default:                                                                                                           \
        PRINT("%u %s|%.*s|%s|%.3s", id, text_of(id), static_cast<int>(id % 9), text_of(id / 2), text_of(id + 1),       \
              text_of(id * 7));                                                                                        \
    }

template <int A, int B>
int sum() {
    return A + B;
}

} // namespace

void log_firing(uint32_t lane, void *argument) {
    const auto [shape, first_id] = *static_cast<const firing *>(argument);
    const uint32_t id = first_id + lane;
    EACH_SHAPE(DEVLOG)
}

void expected_message(unsigned shape, uint32_t id, char *text, size_t size) {
#define TO_TEXT(...) static_cast<void>(std::snprintf(text, size, __VA_ARGS__))
    EACH_SHAPE(TO_TEXT)
}

void log_on_line(uint32_t, void *line) {
    log_numbered(*static_cast<uint32_t *>(line));
}

void log_from_a_later_release(uint32_t, void *) {
    namespace detail = devlog::detail;
    struct source {
        static constexpr detail::source_text text() {
            return {"later.cu\0f, a, b, c\0%d %v %d", sizeof("later.cu\0f, a, b, c\0%d %v %d"), 1};
        }
    };
    constexpr uint32_t known = DEVLOG_SCALAR_I32 | 1U << DEVLOG_TYPE_SHIFT;
    constexpr uint32_t unknown = 29U | 1U << DEVLOG_TYPE_SHIFT;
    const detail::control_ref control = detail::port::control();
    const uint32_t site = detail::site_of<77, DEVLOG_LEVEL_INFO, detail::name_key("f"), source>(
        control, "f", detail::indices<known, unknown, known>{});
    detail::write_records(control, site, detail::payload<4, 0>{{7, 0x04030201, 0xf8f7f6f5, 9}, {}, {}});
}

void log_awkward_names(uint32_t lane, void *) {
    const int table[2][2] = {{1, 2}, {3, 4}};
    DEVLOG("%d, %d \", %d %d %c %s %d %d\n", lane, table[0][1], sum<1, 2>(), lane, ',', "a,b", 1'000, lane < 2);
}

void expect_lane_below(uint32_t lane, void *limit) {
    DEVLOG_EXPECT(lane < *static_cast<uint32_t *>(limit), "lane %u", lane);
}

void assert_lane_below(uint32_t lane, void *limit) {
    DEVLOG_ASSERT(lane < *static_cast<uint32_t *>(limit));
}

void add_to_bar(uint32_t, void *argument) {
    const bar_step &step = *static_cast<const bar_step *>(argument);
    DEVLOG_PROGRESS_ADD("rows", step.amount, step.total);
}

void tour_marks(uint32_t lane, void *argument) {
    const mark_tour &tour = *static_cast<const mark_tour *>(argument);
    const auto look = [&](const char *stage) {
        warp_converge();
        if (lane == 0)
            tour.look(stage, tour.user);
        warp_converge();
    };
    {
        DEVLOG_MARK("outer %d", 7);
        if (lane >= 16)
            return;
        {
            DEVLOG_MARK("inner %s %lld", "a role with a long name", -5LL);
            look("inner");
        }
        look("outer");
    }
    look("past");
}
