/* A record as a line of text, as JSON and in a trace. */
#include "base/clock.h"
#include "fixture.h"
#include "render/json.h"
#include "render/text.h"
#include "render/trace.h"

#define TIME "00:13:23.120411 "
#define STAMP "\"time\":\"2023-11-14T22:13:23.120411987Z\",\"host\":\"node3\",\"pid\":4121"
#define PLACE "\"file\":\"src/scatter.cu\",\"line\":41,\"function\":\"scatter\""

static const struct statement tile = {.written = "\"\", tile", .format = "tile %d\n", .types = {TYPE(I32, 1)}};
static const uint32_t seven = 7;

static const char *text_of(struct fixture *fixture, const struct entry *entry, struct text_style style) {
    text_add_entry(&fixture->text, entry, &style);
    return fixture_take_text(fixture);
}

static const char *plain(struct fixture *fixture, const struct entry *entry) {
    return text_of(fixture, entry, (struct text_style){0});
}

static const char *json_of(struct fixture *fixture, const struct entry *entry) {
    struct devlog_record record = records_of(entry);
    record_next(&record);
    json_add_record(&fixture->text, &record);
    return fixture_take_text(fixture);
}

static struct entry tile_entry(struct ring *ring) {
    return sample_entry(ring, sample_site(ring, tile), 1U << 5, &seven);
}

static void a_record_says_when_where_and_who(void **state) {
    struct fixture *fixture = *state;
    struct entry entry = tile_entry(fixture->gpu);
    assert_string_equal(plain(fixture, &entry), TIME "scatter.cu:41 block 77 thread 5: tile 7\n");
    assert_string_equal(json_of(fixture, &entry),
                        "{\"kind\":\"log\",\"seq\":0," STAMP
                        ",\"device\":0,\"level\":\"info\",\"message\":\"tile 7\",\"args\":{\"tile\":7}," PLACE
                        ",\"grid_id\":0,\"block\":[77,0,0],\"thread\":[5,0,0]}");

    entry.block[2] = 1;
    entry.block_size[0] = entry.block_size[1] = 4;
    entry.launch = 20;
    entry.graph = 1;
    entry.node = 31;
    entry.replay = 700;
    fixture->gpu->identity.rank = 2;
    assert_string_equal(
        text_of(fixture, &entry, (struct text_style){.label_process = true, .label_device = true}),
        TIME "node3 rank 2 gpu 0 scatter.cu:41 launch 20 node 31 replay 700 block [77,0,1] thread [1,1,0]: tile 7\n");
    assert_contains(json_of(fixture, &entry), "\"rank\":2,");
    assert_contains(json_of(fixture, &entry),
                    "\"thread\":[1,1,0],\"launch\":20,\"graph\":1,\"node\":31,\"replay\":700}");
}

static void a_note_is_a_host_log_with_no_arguments(void **state) {
    struct fixture *fixture = *state;
    const struct site *site = sample_site(
        fixture->host, (struct statement){.kind = DEVLOG_SITE_NOTE, .format = "%s", .types = {TYPE(STRING, 1)}});
    const struct {
        uint32_t length;
        char text[4];
    } body = {3, "a\nb"};
    const struct entry entry = sample_entry(fixture->host, site, 1, &body);
    assert_string_equal(plain(fixture, &entry), TIME "note host thread 77: a\\nb\n");
    assert_string_equal(json_of(fixture, &entry),
                        "{\"kind\":\"log\",\"seq\":0," STAMP
                        ",\"level\":\"info\",\"message\":\"a\\nb\",\"args\":{}," PLACE ",\"tid\":77}");
}

static void a_failure_names_its_expression(void **state) {
    struct fixture *fixture = *state;
    const struct site *site = sample_site(fixture->gpu, (struct statement){.kind = DEVLOG_SITE_ASSERT,
                                                                           .level = DEVLOG_LEVEL_ERROR,
                                                                           .written = "i < n, \"\", i",
                                                                           .format = "i=%d",
                                                                           .types = {TYPE(I32, 1)}});
    const struct entry entry = sample_entry(fixture->gpu, site, 1, &seven);
    assert_string_equal(plain(fixture, &entry),
                        TIME "error scatter.cu:41 block 77 thread 0: i < n: assertion failed: i=7\n");
    assert_contains(json_of(fixture, &entry), "{\"kind\":\"failure\"");
    assert_contains(json_of(fixture, &entry),
                    "\"message\":\"i=7\",\"expression\":\"i < n\",\"fatal\":true,\"args\":{\"i\":7}");
}

static void progress_is_never_rounded_up_to_done(void **state) {
    struct fixture *fixture = *state;
    const uint32_t body[] = {999, 0, 1000, 0, 2};
    const struct entry entry = sample_entry(fixture->gpu, sample_bar(fixture->gpu, "%d rows"), 1, body);
    assert_contains(plain(fixture, &entry), ": %d rows 99% 999/1000 round 2\n");
    assert_contains(json_of(fixture, &entry), "{\"kind\":\"progress\"");
    assert_contains(json_of(fixture, &entry), "\"label\":\"%d rows\",\"done\":999,\"total\":1000,\"round\":2");
}

static void a_loss_is_counted_and_names_its_cure(void **state) {
    struct fixture *fixture = *state;
    struct entry loss = {.ring = fixture->gpu, .seq = 9, .count = 12, .time_ns = SAMPLE_TIME_NS, .exact = true};
    fixture->gpu->header->state.overwrites = 1;
    assert_string_equal(plain(fixture, &loss), TIME
                        "--- lost 12 records; to keep more, raise DEVLOG_RING_SIZE or set DEVLOG_ON_FULL=wait ---\n");
    assert_contains(json_of(fixture, &loss), "{\"kind\":\"loss\",\"seq\":9," STAMP);
    assert_contains(json_of(fixture, &loss), "\"count\":12,\"exact\":true}");
    loss.exact = false;
    fixture->gpu->header->words.sites_full = 1;
    assert_contains(plain(fixture, &loss), "lost at least 12 records; the table of statements is full");
}

static void identical_neighbours_fold_and_hidden_lanes_stay_hidden(void **state) {
    struct fixture *fixture = *state;
    const uint32_t tiles[] = {1, 1, 1, 1, 1, 22, 1, 1};
    struct entry entry = sample_entry(fixture->gpu, sample_site(fixture->gpu, tile), 0xff000000, tiles);
    entry.shown &= ~(1U << 27);
    assert_string_equal(text_of(fixture, &entry, (struct text_style){.fold = true}),
                        TIME "scatter.cu:41 block 77 threads 24-26,28: tile 1\n" TIME
                             "scatter.cu:41 block 77 thread 29: tile 22\n" TIME
                             "scatter.cu:41 block 77 threads 30-31: tile 1\n");
}

static void json_keeps_every_value_exact(void **state) {
    struct fixture *fixture = *state;
    static const struct {
        uint8_t type;
        uint64_t bits;
        const char *json;
    } cases[] = {
        {TYPE(U64, 1), UINT64_C(1) << 53, "9007199254740992"},
        {TYPE(U64, 1), (UINT64_C(1) << 53) + 1, "\"9007199254740993\""},
        {TYPE(I64, 1), UINT64_C(1) << 63, "\"-9223372036854775808\""},
        {TYPE(F32, 2), 0xff8000007fc00000, "[\"NaN\",\"-Infinity\"]"},
        {TYPE(F32, 2), 0x800000003dcccccd, "[0.1,-0.0]"},
        {TYPE(BOOL, 1), 1, "true"},
        {TYPE(CHAR, 1), '"', "\"\\\"\""},
        {TYPE(CHAR, 1), 0xffffff80, "-128"},
        {TYPE(POINTER, 1), 0, "\"0x0\""},
        {TYPE(STRING, 1), DEVLOG_STRING_NULL, "null"},
        {TYPE(STRING, 1), (uint64_t)'a' << 32 | DEVLOG_STRING_CUT | 1, "\"a...\""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
        const struct site *site = sample_site(
            fixture->gpu, (struct statement){.written = "\"\", x", .format = "%v", .types = {cases[i].type}});
        const struct entry entry = sample_entry(fixture->gpu, site, 1, &cases[i].bits);
        struct buffer expected = {0};
        buffer_printf(&expected, "\"args\":{\"x\":%s}", cases[i].json);
        assert_contains(json_of(fixture, &entry), buffer_text(&expected));
        buffer_free(&expected);
    }
}

static void json_dates_agree_with_libc(void **state) {
    struct fixture *fixture = *state;
    for (time_t second = -1000000000; second < 5000000000; second += 86399) {
        char expected[64];
        struct tm utc;
        assert_true(strftime(expected, sizeof expected, "\"%FT%T.000000001Z\"", gmtime_r(&second, &utc)) > 0);
        assert_contains(json_of(fixture, &(struct entry){.ring = fixture->gpu, .time_ns = second * NS_PER_S + 1}),
                        expected);
    }
}

static void a_bar_fits_its_width(void **state) {
    struct fixture *fixture = *state;
    text_add_bar(&fixture->text, "rows", 5000, 10000, 27, 79);
    assert_string_equal(fixture_take_text(fixture),
                        "rows  50% [#########----------] 5000/10000 27.0/s, 3 min 05 s left");
    text_add_bar(&fixture->text, "rows", 5000, 10000, 27, 18);
    assert_string_equal(fixture_take_text(fixture), "rows  50%");
    for (unsigned width = 0; width < 200; ++width) {
        text_add_bar(&fixture->text, "a label that is long, and holds an \033 too", UINT64_MAX - 1, UINT64_MAX, 1e-3,
                     width);
        assert_in_range(fixture->text.size, 0, width);
        assert_null(strchr(fixture_take_text(fixture), '\033'));
    }
}

static void a_trace_has_launches_records_and_counters(void **state) {
    struct fixture *fixture = *state;
    const uint32_t body[] = {3, 0, 10, 0, 0};
    const struct entry record = tile_entry(fixture->gpu), elsewhere = tile_entry(fixture->host);
    const struct entry progress = sample_entry(fixture->gpu, sample_bar(fixture->gpu, "rows"), 1, body);
    fixture->host->identity.host[0] = 'm';
    struct trace *trace = trace_begin(&fixture->text);
    trace_add_entry(trace, &record);
    trace_add_entry(trace, &progress);
    trace_add_entry(trace, &elsewhere);
    trace_add_launch(trace, fixture->gpu,
                     &(struct launch){.number = 20,
                                      .state = LAUNCH_RUNNING,
                                      .name = "k<\"a\">",
                                      .stream = 7,
                                      .started_ns = SAMPLE_TIME_NS - 2500});
    trace_end(trace);
    const char *text = fixture_take_text(fixture);
    assert_contains(text, "\"ts\":1700000003120411.987,\"s\":\"t\",\"cat\":\"record\",\"name\":\"tile 7\"");
    assert_contains(text, "\"name\":\"rows\",\"args\":{\"done\":3}}");
    assert_contains(text, "\"ts\":1700000003120409,\"dur\":2,\"name\":\"k<\\\"a\\\">\"");
    assert_contains(text, "{\"name\":\"GPU 0 stream 7\"}");
    assert_contains(
        text, "\"pid\":8388609,\"tid\":0,\"name\":\"process_name\",\"args\":{\"name\":\"mode3 pid 4121: ./app\"}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_record_says_when_where_and_who),
        FIXTURE_TEST(a_note_is_a_host_log_with_no_arguments),
        FIXTURE_TEST(a_failure_names_its_expression),
        FIXTURE_TEST(progress_is_never_rounded_up_to_done),
        FIXTURE_TEST(a_loss_is_counted_and_names_its_cure),
        FIXTURE_TEST(identical_neighbours_fold_and_hidden_lanes_stay_hidden),
        FIXTURE_TEST(json_keeps_every_value_exact),
        FIXTURE_TEST(json_dates_agree_with_libc),
        FIXTURE_TEST(a_bar_fits_its_width),
        FIXTURE_TEST(a_trace_has_launches_records_and_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
