/* What arrays, structs, tiles, counts and spans become, from the real writer to text and JSON. */
#include "composites.h"
#include "render/json.h"
#include "render/message.h"
#include "render/text.h"
#include "render/trace.h"
#include "rig.h"
#include "ring/failures.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct scene {
    struct rig *rig;
    struct reader *reader;
    struct buffer text;
};

static int set_up(void **state) {
    static struct scene scene;
    scene = (struct scene){.rig = rig_open(DEVLOG_FULL_WAIT)};
    scene.reader = reader_open(scene.rig->store.ring);
    *state = &scene;
    return 0;
}

static int tear_down(void **state) {
    struct scene *scene = *state;
    reader_close(scene->reader);
    rig_close(scene->rig);
    buffer_free(&scene->text);
    return 0;
}

static void run(struct scene *scene, uint32_t lanes, void (*body)(uint32_t, void *), void *argument) {
    const struct warp warp = rig_warp(scene->rig, lanes);
    warp_run(&warp, body, argument);
}

/* Returns the last record of the next entry. */
static struct devlog_record next(struct scene *scene) {
    reader_advance(scene->reader);
    const struct entry *entry = reader_peek(scene->reader);
    assert_non_null(entry);
    assert_non_null(entry->site);
    struct devlog_record record = records_of(entry);
    while (record_next(&record)) {
    }
    return record;
}

static void assert_no_more(struct scene *scene) {
    reader_advance(scene->reader);
    assert_null(reader_peek(scene->reader));
}

static const char *show(struct scene *scene, void (*add)(struct buffer *, const struct devlog_record *),
                        const struct devlog_record *record) {
    scene->text.size = 0;
    add(&scene->text, record);
    return buffer_text(&scene->text);
}

#define assert_holds(text, part)                                                                                       \
    do {                                                                                                               \
        const char *whole = (text);                                                                                    \
        if (strstr(whole, (part)) == NULL)                                                                             \
            fail_msg("%s\ndoes not hold\n%s", whole, (part));                                                          \
    } while (false)

static void check(struct scene *scene, const struct devlog_record *record, const char *message, const char *json) {
    assert_string_equal(show(scene, message_add, record), message);
    assert_holds(show(scene, json_add_record, record), json);
}

static void an_array_shows_each_element_by_the_conversion(void **state) {
    run(*state, 0x17, log_arrays, NULL);
    const struct devlog_record record = next(*state);
    assert_int_equal(record.entry->count, 4); /* Small arrays leave a warp's records in one entry. */
    check(*state, &record, "[0.50, 4.00] [[1, -2, 3], [-128, 5, 127]] [ffff, 0000, 000a] [ab, cdef] [1, 2] ab",
          "\"args\":{\"reals\":[0.5,4.0],\"nested\":[[1,-2,3],[-128,5,127]],\"standard\":[65535,0,10],"
          "\"words\":[\"ab\",\"cdef\"],\"piece\":[1.0,2.0],\"words[0]\":\"ab\"},");
}

static bool add_leaf(const struct value *leaf, const struct value_path *path, void *text) {
    value_add_path(text, path);
    buffer_add_char(text, '=');
    message_add_value(text, leaf);
    buffer_add_char(text, ' ');
    return true;
}

static void a_taught_type_shows_its_name_and_fields(void **state) {
    struct scene *scene = *state;
    run(scene, 0xc00, log_structs, NULL);
    const struct devlog_record record = next(scene);
    check(scene, &record,
          "Coord{m=3, n=11} Work{name=a\"b, at=Coord{m=2, n=-4}, weights=[1, -2, inf], done=true, size=-8, "
          "w.at.m + 1=3} Coord{m=3, n=b}",
          "\"where\":{\"m\":3,\"n\":11},\"work\":{\"name\":\"a\\\"b\",\"at\":{\"m\":2,\"n\":-4},"
          "\"weights\":[1.0,-2.0,\"Infinity\"],\"done\":true,\"size\":-8,\"w.at.m + 1\":3},");

    static struct values values;
    record_values(&record, &values);
    scene->text.size = 0;
    value_visit_leaves(&values.of[1], add_leaf, &scene->text);
    assert_holds(buffer_text(&scene->text), ".at.n=-4 .weights[0]=1 .weights[1]=-2 ");
}

static void fp8_and_128_bit_numbers_are_exact(void **state) {
    run(*state, 1, log_rare_numbers, NULL);
    const struct devlog_record record = next(*state);
    check(*state, &record,
          "340282366920938463463374607431768211455 0xffffffffffffffffffffffffffffffff "
          "[-170141183460469231731687303715884105728, -7] [448, -0.001953125, nan, 1] (1.5, -inf)",
          "\"wide\":[\"-170141183460469231731687303715884105728\",-7],\"small\":[448.0,-0.001953125,\"NaN\",1.0],"
          "\"pair\":[1.5,\"-Infinity\"]}");
}

static void a_span_takes_a_stride_and_any_element(void **state) {
    run(*state, 1, log_sequences, NULL);
    const struct devlog_record record = next(*state);
    check(
        *state, &record,
        "[-5, -3, -1] [] [... 2 at a null pointer] [Coord{m=1, n=2}, Coord{m=3, n=4}] [[1, 2, 3], [7, 8, 255]] [0, -1]",
        "\"odd\":[-5,-3,-1],\"none\":[],\"null\":[],\"structs\":[{\"m\":1,\"n\":2},{\"m\":3,\"n\":4}],"
        "\"outer_rows\":[[1,2,3],[7,8,255]],\"taught\":[0,-1]},"
        "\"cut\":{\"null\":{\"elements\":2,\"shown\":0,\"lost\":0}},");
    assert_no_more(*state);
}

static void a_type_logs_the_same_alone_in_an_array_and_in_a_span(void **state) {
    run(*state, 1, log_lookalikes, NULL);
    const struct devlog_record record = next(*state);
    check(
        *state, &record,
        "[Swapped{y=2, x=1}] [Swapped{y=2, x=1}] [Padded{x=[1, 2, 3], sums=[3, 5]}, Padded{x=[4, 5, 6], sums=[9, 11]}] "
        "(1, 2, 3) empty",
        "\"vector\":[1,2,3]");
}

static void a_tile_is_aligned_in_text_and_nested_in_json(void **state) {
    struct scene *scene = *state;
    run(scene, 1, log_tiles, NULL);
    const struct devlog_record record = next(scene);
    check(scene, &record, "100% \x1b [[1, -2.5, 300], [40, 5, nan]]",
          "\"args\":{\"100% \\u001b\":[[1.0,-2.5,300.0],[40.0,5.0,\"NaN\"]]}");
    scene->text.size = 0;
    text_add_entry(&scene->text, record.entry, &(struct text_style){0});
    assert_holds(buffer_text(&scene->text), " thread 0: 100% \\x1b 2 x 3\n"
                                            "   1  -2.5  300\n"
                                            "  40     5  nan\n");
    text_add_entry(&scene->text, next(scene).entry, &(struct text_style){0});
    assert_holds(buffer_text(&scene->text), " thread 0: whole 2 x 4\n   1  -2.5  300  9\n  40     5  nan  9\n");
    text_add_entry(&scene->text, next(scene).entry, &(struct text_style){0});
    text_add_entry(&scene->text, next(scene).entry, &(struct text_style){0});
    assert_holds(buffer_text(&scene->text), " thread 0: corner 2 x 2\n   1  -2.5\n  40     5\n");
    assert_holds(buffer_text(&scene->text), " thread 0: none 2 x 0\n");
}

static void expect_finite_names_the_first_bad_element(void **state) {
    static const char *const messages[] = {
        "finite(-infinity): expectation failed: it is -inf", "finite(nested): expectation failed: element 2 is -inf",
        "finite(devlog::span(halves + 1, 2, 2)): expectation failed: element 1 is nan",
        "finite(vector): expectation failed: element 1 is inf", "finite(fp8): expectation failed: element 1 is nan"};
    uint32_t verdicts = 0;
    run(*state, 1, log_not_finite, &verdicts);
    assert_int_equal(verdicts, 0x48);
    for (size_t i = 0; i < sizeof messages / sizeof *messages; ++i) {
        const struct devlog_record record = next(*state);
        check(*state, &record, messages[i], i == 0 ? "\"args\":{\"value\":\"-Infinity\"}" : "\"args\":{\"index\":");
    }
    assert_no_more(*state);
}

static void once_and_every_count_across_warps_and_evaluate_only_what_they_record(void **state) {
    struct scene *scene = *state;
    uint32_t evaluations = 0;
    run(scene, 0xf0, log_once, &evaluations);
    run(scene, 0x0f, log_once, &evaluations);
    assert_int_equal(evaluations, 1);
    const struct entry *entry = next(scene).entry;
    assert_int_equal(entry->lanes, 0x10);
    assert_true(entry->site->is_sampled);

    run(scene, 0x7f, log_every_fifth, &evaluations);
    assert_int_equal(next(scene).entry->lanes, 0x21);
    run(scene, 0x3, log_every_fifth, &evaluations);
    run(scene, 0xfe00, log_every_fifth, &evaluations);
    assert_int_equal(next(scene).entry->lanes, 0x8400);
    assert_int_equal(evaluations, 5);
    assert_no_more(scene);
}

static void a_count_past_32_bits_keeps_its_period(void **state) {
    (void)state;
    uint64_t number = 1;
    for (uint32_t period = 1; period <= 1U << 31 && period != 0; period += period / 7 + 1) {
        number = number * 6364136223846793005U + 1442695040888963407U;
        assert_int_equal(remainder_as_a_counter_does(number, period), number % period);
        assert_int_equal(remainder_as_a_counter_does(number >> 32, period), (number >> 32) % period);
    }
}

static void a_span_is_one_record_for_its_warp_with_the_values_at_its_start(void **state) {
    struct scene *scene = *state;
    const int64_t start_ns = (int64_t)warp_clock_ns + 3; /* The tests' clock is ahead by the lane's number. */
    run(scene, 0xf8, log_spans, NULL);
    struct buffer events = {0};
    struct trace *trace = trace_begin(&events);

    struct devlog_record record = next(scene);
    check(scene, &record, "inner one took 1.000 us",
          "\"message\":\"inner one\",\"duration_ns\":1000,\"sm\":0,\"warp\":0");
    trace_add_entry(trace, record.entry);
    record = next(scene);
    check(scene, &record, "outer k=7 lane 3 took 3.000 us", "{\"kind\":\"span\",");
    assert_int_equal(record.entry->lanes, 0x8);
    assert_int_equal(record.entry->time_ns, start_ns + 3000);
    trace_add_entry(trace, record.entry);
    assert_no_more(scene);

    trace_end(trace);
    const int64_t shown_ns = (start_ns + 128) & ~INT64_C(255);
    scene->text.size = 0;
    buffer_printf(&scene->text,
                  "\"tid\":1,\"ts\":%lld.%03lld,\"dur\":3.000,\"cat\":\"span\",\"name\":\"outer k=7 lane 3\"",
                  (long long)(shown_ns / 1000), (long long)(shown_ns % 1000));
    assert_holds(buffer_text(&events), buffer_text(&scene->text));
    assert_holds(buffer_text(&events), "\"name\":\"GPU 0 SM 0 warp 0 (slot 0)\"");
    buffer_free(&events);
}

static void a_duration_has_four_digits_at_most(void **state) {
    struct scene *scene = *state;
    static const int64_t times[] = {0, 999, 12345, 999999, 1000000, 1204000000, 54321000000000};
    for (size_t i = 0; i < sizeof times / sizeof *times; ++i) {
        text_add_fine_duration(&scene->text, times[i]);
        buffer_add_char(&scene->text, ',');
    }
    assert_string_equal(buffer_text(&scene->text), "0 ns,999 ns,12.34 us,999.9 us,1.000 ms,1.204 s,54321 s,");
}

static void a_shape_that_is_not_understood_keeps_only_its_size(void **state) {
    (void)state;
    static const char *const unknown[] = {
        "2,1,?",       "2,5,a0,t1,",  "2,8,a3,v33,4,", "1,6,v33,3,",          "3,8,llv33,4,",
        "1,7,s0,0,0,", "1,7,v33,4,v", "1,6,v61,8,",    "1,14,a99999999999,t", "1,9,s1,9,ab0,"};
    struct buffer nodes = {0};
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; ++i) {
        const char *text = unknown[i];
        uint32_t words = 0;
        assert_true(shape_read(&text, &words, &nodes));
        assert_int_equal(words, unknown[i][0] - '0');
        assert_int_equal(nodes.size, 0);
    }
    assert_false(shape_read(&(const char *){"2,9,v33,4,"}, &(uint32_t){0}, &nodes));
    buffer_free(&nodes);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_array_shows_each_element_by_the_conversion),
        TEST(a_taught_type_shows_its_name_and_fields),
        TEST(fp8_and_128_bit_numbers_are_exact),
        TEST(a_span_takes_a_stride_and_any_element),
        TEST(a_type_logs_the_same_alone_in_an_array_and_in_a_span),
        TEST(a_tile_is_aligned_in_text_and_nested_in_json),
        TEST(expect_finite_names_the_first_bad_element),
        TEST(once_and_every_count_across_warps_and_evaluate_only_what_they_record),
        TEST(a_count_past_32_bits_keeps_its_period),
        TEST(a_span_is_one_record_for_its_warp_with_the_values_at_its_start),
        TEST(a_duration_has_four_digits_at_most),
        TEST(a_shape_that_is_not_understood_keeps_only_its_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
