/* The trace's slices and rows, for any launches. */
#include "base/clock.h"
#include "fixture.h"
#include "render/trace.h"

#include <stdlib.h>

#define SLICES 400U

/* A slice as a viewer has it, which is in doubles. */
struct slice {
    double tid, start, end;
};

static double number_after(const char *line, const char *key) {
    return strtod(strstr(line, key) + strlen(key), NULL);
}

/* Returns the next slice's event, or NULL. It splits the trace into lines as strtok does. */
static const char *next_slice(char *text, struct slice *slice) {
    const char *line = strtok(text, "\n");
    while (line != NULL && strstr(line, "{\"ph\":\"X\"") != line)
        line = strtok(NULL, "\n");
    if (line != NULL) {
        *slice = (struct slice){number_after(line, "\"tid\":"), number_after(line, "\"ts\":"), 0};
        slice->end = slice->start + number_after(line, "\"dur\":");
    }
    return line;
}

/* Traces the launches, and checks that each is drawn at its own times, and that no two on a row cross. */
static void check_launches(struct fixture *fixture, const struct launch launches[SLICES], struct slice *slices) {
    struct buffer text = {0};
    struct trace *trace = trace_begin(&text);
    for (size_t i = 0; i < SLICES; ++i)
        trace_add_launch(trace, fixture->gpu, &launches[i]);
    trace_end(trace);
    (void)buffer_text(&text);
    for (size_t i = 0; i < SLICES; ++i) {
        struct slice *a = &slices[i];
        assert_non_null(next_slice(i == 0 ? text.bytes : NULL, a));
        assert_int_equal(a->start, launches[i].started_ns / NS_PER_US);
        if (launches[i].state == LAUNCH_FINISHED && launches[i].finished_ns >= launches[i].started_ns)
            assert_int_equal(a->end, launches[i].finished_ns / NS_PER_US);
        for (const struct slice *b = slices; b < a; ++b)
            assert_true(a->tid != b->tid || a->start >= b->end || b->start >= a->end ||
                        (a->start >= b->start && a->end <= b->end) || (b->start >= a->start && b->end <= a->end));
    }
    buffer_free(&text);
}

static struct launch finished_launch(int64_t start_ns, int64_t end_ns) {
    return (struct launch){.state = LAUNCH_FINISHED,
                           .name = "scatter()",
                           .started_ns = SAMPLE_TIME_NS + start_ns,
                           .finished_ns = SAMPLE_TIME_NS + end_ns};
}

static void slices_on_a_row_nest_or_follow_one_another(void **state) {
    struct fixture *fixture = *state;
    struct dice *dice = &fixture->dice;
    struct launch launches[SLICES];
    struct slice slices[SLICES];
    for (unsigned round = 0; round < 40; ++round) {
        /* Some rounds are nearly in order, as real launches are, and some are in no order at all. */
        const uint32_t step_ns = dice_below(dice, 3) * 4000, jitter_ns = 1U << dice_below(dice, 22);
        fixture->gpu->header->state.alive_ns = SAMPLE_TIME_NS + dice_below(dice, 2000000);
        for (size_t i = 0; i < SLICES; ++i) {
            const int64_t start_ns = (int64_t)i * step_ns + dice_below(dice, jitter_ns);
            launches[i] = finished_launch(start_ns, start_ns - 500 + dice_below(dice, 2U << dice_below(dice, 20)));
            launches[i].stream = dice_below(dice, 1 + round % 3);
            launches[i].state = dice_below(dice, 10) == 0 ? LAUNCH_RUNNING : LAUNCH_FINISHED;
        }
        check_launches(fixture, launches, slices);
    }
}

static void launches_that_follow_one_another_share_one_row(void **state) {
    struct launch launches[SLICES];
    struct slice slices[SLICES];
    for (int64_t i = 0; i < SLICES; ++i)
        launches[i] = finished_launch(i * 1337, (i + 1) * 1337);
    check_launches(*state, launches, slices);
    for (size_t i = 1; i < SLICES; ++i)
        assert_true(slices[i].tid == slices[0].tid);
}

static void any_number_of_streams_get_rows_of_their_own(void **state) {
    struct fixture *fixture = *state;
    struct trace *trace = trace_begin(&fixture->text);
    struct launch launch = finished_launch(0, 1000);
    double tid = 0;
    for (; launch.stream < 50000; ++launch.stream) {
        struct slice slice = {0};
        fixture->text.size = 0;
        trace_add_launch(trace, fixture->gpu, &launch);
        (void)buffer_text(&fixture->text);
        assert_non_null(next_slice(fixture->text.bytes, &slice));
        assert_true(slice.tid > tid);
        tid = slice.tid;
    }
    trace_end(trace);
}

static void every_record_and_loss_is_one_event(void **state) {
    struct fixture *fixture = *state;
    struct trace *trace = trace_begin(&fixture->text);
    fixture_make_log(fixture, 500);
    size_t expected = 0, events = 0;
    for (const struct entry *entry = fixture->log; entry < fixture->log + fixture->log_count; ++entry) {
        trace_add_entry(trace, entry);
        expected += entry->site != NULL ? (size_t)__builtin_popcount(entry->shown) : 1;
    }
    trace_end(trace);
    (void)buffer_text(&fixture->text);
    for (const char *line = strtok(fixture->text.bytes, "\n"); line != NULL; line = strtok(NULL, "\n"))
        events += strstr(line, "{\"ph\":\"i\"") == line || strstr(line, "{\"ph\":\"C\"") == line;
    assert_int_equal(events, expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(slices_on_a_row_nest_or_follow_one_another),
        FIXTURE_TEST(launches_that_follow_one_another_share_one_row),
        FIXTURE_TEST(any_number_of_streams_get_rows_of_their_own),
        FIXTURE_TEST(every_record_and_loss_is_one_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
