/* Tests the sites of the real writer: very many of them, those of a later release, and those left half written. */
#include "render/message.h"
#include "rig.h"
#include "ring/record.h"
#include "ring/unfinished.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define MANY 6000U
#define SMALL_ENTRIES (RING_MIN_BYTES / 64) /* This many entries of one lane fill the rig's ring. */

static struct warp served_warp(struct rig *rig, uint32_t lanes) {
    struct warp warp = rig_warp(rig, lanes);
    warp.in_nap = rig_serve_overflow;
    warp.user = rig;
    return warp;
}

static void assert_next_is_from_line(struct reader *reader, uint32_t line) {
    const struct entry *entry = reader_peek(reader);
    assert_non_null(entry);
    assert_non_null(entry->site);
    assert_int_equal(entry->site->line, line);
    assert_int_equal(record_number(&(struct devlog_record){entry, 0, 0}, 0).bits[0], line);
    reader_advance(reader);
}

static void thousands_of_statements_all_log_and_keep_their_sites(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    struct ring *file = rig_open_file(rig);
    struct reader *readers[2] = {reader_open(rig->store.ring), reader_open(file)};
    const struct warp warp = served_warp(rig, 1);
    for (uint32_t turn = 0; turn < 2 * MANY; ++turn) {
        uint32_t line = turn % MANY;
        warp_run(&warp, log_on_line, &line);
        assert_next_is_from_line(readers[0], line);
        assert_next_is_from_line(readers[1], line);
        if (turn == 900)
            assert_int_equal(rig->store.ring->header->words.overflow_wanted, 0);
    }
    uint32_t sites = 0;
    for (const struct site *site = site_next(file, 0); site != NULL; site = site_next(file, site->number))
        ++sites;
    assert_int_equal(sites, MANY);

    /* A reader that comes late has to work out each entry's lap, from bits that the site's number shares. */
    reader_close(readers[1]);
    readers[1] = reader_open(file);
    reader_finish(readers[1]);
    assert_int_equal(reader_peek(readers[1])->count, 2 * MANY - SMALL_ENTRIES);
    reader_advance(readers[1]);
    for (uint32_t line = MANY - SMALL_ENTRIES; line < MANY; ++line)
        assert_next_is_from_line(readers[1], line);
    assert_null(reader_peek(readers[1]));
    reader_close(readers[0]);
    reader_close(readers[1]);
    ring_close(file);
    rig_close(rig);
}

static void whole_warps_log_from_both_tables_into_one_ring(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    const struct warp warp = served_warp(rig, UINT32_MAX);
    rig_log(rig, &warp, SHAPE_STRINGS);
    rig_fill_sites(rig);
    for (unsigned shape = 0; shape <= SHAPE_MIXED; ++shape)
        rig_log(rig, &warp, shape);
    const struct audit dump = audit_dump(rig->store.ring, 0);
    assert_int_equal(dump.shown, rig->logged);
    assert_int_equal(dump.wrong, 0);
    /* A binary of the release searches this cache too, and must find only numbers that it can use. */
    for (size_t i = 0; i < DEVLOG_SITE_CACHE_SLOTS; ++i)
        assert_true((rig->control->site_cache[i] & DEVLOG_SITE_MASK) <= 1);
    rig_close(rig);
}

static void writers_wait_once_for_an_overflow_table_that_never_comes(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    rig_fill_sites(rig);
    const struct warp warp = rig_warp(rig, 1);
    rig_log(rig, &warp, SHAPE_THREE_WORDS);
    const uint64_t gave_up_ns = warp_clock_ns;
    rig_log(rig, &warp, SHAPE_STRINGS);
    assert_int_equal(warp_clock_ns, gave_up_ns);
    assert_true(ring_sites_full(rig->store.ring));
    rig_close(rig);
}

static void an_unknown_type_is_shown_as_bytes_and_an_unknown_kind_as_a_log(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_WAIT);
    const struct warp warp = rig_warp(rig, 1);
    warp_run(&warp, log_from_a_later_release, NULL);
    struct reader *reader = reader_open(rig->store.ring);
    const struct entry *entry = reader_peek(reader);
    assert_non_null(entry);
    assert_int_equal(entry->site->kind, DEVLOG_SITE_LOG);
    struct buffer text = {0};
    message_add(&text, &(struct devlog_record){entry, 0, 0});
    assert_string_equal(buffer_text(&text), "7 <type 0x3d: 01020304f5f6f7f8> 9");
    buffer_free(&text);
    reader_close(reader);
    rig_close(rig);
}

/* What the ring would have shown, if its writer had died at each of its stores or naps. */
struct deaths {
    struct rig *rig;
    unsigned with_line;
    unsigned with_file;
};

static void look_for_evidence(void *user) {
    struct deaths *deaths = user;
    struct ring *file = rig_open_file(deaths->rig);
    struct site_fragment place;
    if (unfinished_find(file, &place)) {
        assert_int_equal(place.line, 41);
        assert_true(place.file[0] == '\0' || strcmp(strrchr(place.file, '/'), "/statements.cu") == 0);
        ++deaths->with_line;
        deaths->with_file += place.file[0] != '\0';
    }
    ring_close(file);
}

static void a_writer_that_stops_halfway_leaves_its_place(void **state) {
    (void)state;
    struct deaths deaths = {.rig = rig_open(DEVLOG_FULL_WAIT)};
    struct warp warp = rig_warp(deaths.rig, 1);
    warp.after_store = look_for_evidence;
    warp.user = &deaths;
    warp_run(&warp, log_on_line, &(uint32_t){41});
    assert_true(deaths.with_line > 100 && deaths.with_file > 20);

    /* The site is whole now, so only a torn entry can tell. */
    deaths.with_line = deaths.with_file = 0;
    warp_run(&warp, log_on_line, &(uint32_t){41});
    assert_true(deaths.with_file > 5);
    deaths.with_line = 0;
    look_for_evidence(&deaths);
    assert_int_equal(deaths.with_line, 0);
    rig_close(deaths.rig);
}

static void look_and_make_room(void *user) {
    look_for_evidence(user);
    ((struct deaths *)user)->rig->store.ring->header->words.drain += DEVLOG_LINE_UNITS;
}

static void a_writer_that_waits_for_room_leaves_its_place(void **state) {
    (void)state;
    struct deaths deaths = {.rig = rig_open(DEVLOG_FULL_WAIT)};
    struct warp warp = rig_warp(deaths.rig, 1);
    warp.in_nap = look_and_make_room;
    warp.user = &deaths;
    for (unsigned i = 0; i <= SMALL_ENTRIES; ++i)
        warp_run(&warp, log_on_line, &(uint32_t){41});
    assert_int_equal(deaths.with_file, 1);
    look_for_evidence(&deaths);
    assert_int_equal(deaths.with_file, 1);
    rig_close(deaths.rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thousands_of_statements_all_log_and_keep_their_sites),
        cmocka_unit_test(whole_warps_log_from_both_tables_into_one_ring),
        cmocka_unit_test(writers_wait_once_for_an_overflow_table_that_never_comes),
        cmocka_unit_test(an_unknown_type_is_shown_as_bytes_and_an_unknown_kind_as_a_log),
        cmocka_unit_test(a_writer_that_stops_halfway_leaves_its_place),
        cmocka_unit_test(a_writer_that_waits_for_room_leaves_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
