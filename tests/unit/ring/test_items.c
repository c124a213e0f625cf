/* A record that takes many entries is one item: it comes whole and alone, or says what it has lost. */
#include "archive/reader.h"
#include "archive/writer.h"
#include "composites.h"
#include "render/json.h"
#include "render/text.h"
#include "rig.h"
#include "ring/failures.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#define MOST_SENT 16384U
#define FIRST_SPAN 3U /* The index of the first span among a long record's arguments. */

static uint32_t numbers[MOST_SENT + 100];

struct tally {
    struct rig *rig;
    struct reader *reader;
    uint32_t count; /* The length of the spans. */
    uint64_t whole;
    uint64_t partial;
    uint64_t others;
    uint64_t lost;
};

static bool check_number(const struct value *leaf, const struct value_path *path, void *lane) {
    assert_int_equal(leaf->bits[0], numbers[*(uint32_t *)lane + path->index]);
    return true;
}

/* Checks every value that a long record shows, and returns whether it lost any. */
static bool check_long_record(const struct devlog_record *record, uint32_t count, uint32_t most_sent) {
    static struct values values;
    record_values(record, &values);
    uint32_t lane = record->lane;
    assert_int_equal(values.of[0].bits[0], lane);
    for (struct value_part part = {0}; value_next_part(&values.of[1], &part);)
        assert_int_equal(part.value.bits[0], lane + part.done - 1);
    assert_memory_equal(values.of[2].text, "between", values.of[2].length);
    bool lost = false;
    for (uint32_t i = FIRST_SPAN; i < values.count; ++i) {
        const struct value_extent extent = value_extent(&values.of[i]);
        assert_int_equal(extent.elements, count);
        assert_int_equal(extent.sent, count < most_sent ? count : most_sent);
        value_visit_leaves(&values.of[i], check_number, &lane);
        lost |= extent.present < extent.sent;
    }
    assert_int_equal(lost, record->entry->body_bytes < entry_whole_bytes(record->entry));
    return lost;
}

static void take(struct tally *tally, const struct entry *entry) {
    assert_int_equal(entry->seq, tally->whole + tally->partial + tally->others + tally->lost);
    struct devlog_record record = records_of(entry);
    if (entry->site == NULL)
        tally->lost += entry->count;
    else if (entry->site->sequence_count == 0)
        tally->others += entry->count;
    else if (record_next(&record))
        ++*(check_long_record(&record, tally->count, MOST_SENT) ? &tally->partial : &tally->whole);
}

/* Does what the drain thread does. It can be a warp's in_nap. */
static void drain(void *user) {
    struct tally *tally = user;
    for (const struct entry *entry; (entry = reader_peek(tally->reader)) != NULL; reader_advance(tally->reader))
        take(tally, entry);
    static uint64_t heartbeat;
    heartbeat += 2;
    tally->rig->store.ring->header->words.drain =
        heartbeat << 32 | (uint32_t)(reader_done_with(tally->reader) + RING_MIN_BYTES / DEVLOG_UNIT_BYTES);
}

static struct tally dump(struct rig *rig, uint32_t count) {
    struct tally tally = {.rig = rig, .reader = reader_open(rig->store.ring), .count = count};
    reader_finish(tally.reader);
    for (const struct entry *entry; (entry = reader_peek(tally.reader)) != NULL; reader_advance(tally.reader))
        take(&tally, entry);
    reader_close(tally.reader);
    return tally;
}

static void log_long(const struct warp *warp, uint32_t count) {
    warp_run(warp, log_long_record, &(struct long_record){numbers, count, false});
}

static void items_of_any_length_pass_whole_through_a_ring_that_is_smaller(void **state) {
    (void)state;
    static const uint32_t counts[] = {0, 1, 3, 4, 5, 1019, 1020, 1021, 2040, 4096, 7000, MOST_SENT, MOST_SENT + 1};
    struct tally tally = {.rig = rig_open(DEVLOG_FULL_WAIT)};
    tally.reader = reader_open(tally.rig->store.ring);
    struct warp warp = rig_warp(tally.rig, 0x21);
    warp.in_nap = drain;
    warp.user = &tally;
    for (size_t i = 0; i < sizeof counts / sizeof *counts; ++i) {
        tally.count = counts[i];
        log_long(&warp, counts[i]);
        rig_log(tally.rig, &warp, SHAPE_STRINGS);
        drain(&tally);
        assert_int_equal(tally.whole, 2 * (i + 1));
    }
    assert_int_equal(tally.others, tally.whole);
    assert_int_equal(tally.partial + tally.lost, 0);
    reader_close(tally.reader);
    rig_close(tally.rig);
}

struct interruption {
    struct tally tally;
    unsigned stores;
};

/* Lets another warp log in the middle of an item, and then reads. */
static void interrupt(void *user) {
    struct interruption *interruption = user;
    if (++interruption->stores % 97 != 0)
        return;
    const struct warp other = rig_warp(interruption->tally.rig, 1);
    rig_log(interruption->tally.rig, &other, SHAPE_THREE_WORDS);
    drain(&interruption->tally);
}

static void no_record_comes_between_the_parts_of_an_item(void **state) {
    (void)state;
    struct interruption interruption = {.tally = {.rig = rig_open(DEVLOG_FULL_OVERWRITE), .count = 2500}};
    struct tally *tally = &interruption.tally;
    tally->reader = reader_open(tally->rig->store.ring);
    reader_set_timeout(tally->reader, INT64_MAX);
    struct warp warp = rig_warp(tally->rig, 1);
    warp.after_store = interrupt;
    warp.user = &interruption;
    log_long(&warp, tally->count);
    drain(tally);
    assert_int_equal(tally->whole, 1);
    assert_in_range(tally->others, 50, 100);
    assert_int_equal(tally->partial + tally->lost, 0);
    reader_close(tally->reader);
    rig_close(tally->rig);
}

struct deaths {
    struct rig *rig;
    unsigned stores;
    unsigned partial;
};

/* Reads the ring as it would be if the writer died now. */
static void read_as_if_dead(void *user) {
    struct deaths *deaths = user;
    if (++deaths->stores % 41 != 0)
        return;
    const struct tally tally = dump(deaths->rig, 1100);
    assert_in_range(tally.whole + tally.partial, 0, 1);
    deaths->partial += (unsigned)tally.partial;
}

static void an_item_whose_writer_died_shows_what_arrived_and_says_that_the_rest_is_lost(void **state) {
    (void)state;
    struct deaths deaths = {.rig = rig_open(DEVLOG_FULL_WAIT)};
    struct warp warp = rig_warp(deaths.rig, 1);
    deaths.rig->log->limit += RING_MIN_BYTES / DEVLOG_UNIT_BYTES / 2;
    warp.after_store = read_as_if_dead;
    warp.user = &deaths;
    log_long(&warp, 1100);
    assert_in_range(deaths.partial, 2200 / 41, 2300 / 41);
    assert_int_equal(dump(deaths.rig, 1100).whole, 1);
    rig_close(deaths.rig);
}

static void spoil(struct rig *rig, size_t offset) {
    const struct ring *ring = rig->store.ring;
    ((uint8_t *)ring->data)[(ring->geometry.first_position * DEVLOG_UNIT_BYTES + offset) % RING_MIN_BYTES] ^= 1;
}

static void a_spoiled_part_is_marked_in_text_and_json_and_costs_no_other_record(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    const struct warp warp = rig_warp(rig, 0x3);
    log_long(&warp, 3000);
    spoil(rig, 6000);
    const struct tally tally = dump(rig, 3000);
    assert_int_equal(tally.partial, 1);
    assert_int_equal(tally.whole, 1);
    assert_int_equal(tally.lost, 0);

    struct reader *reader = reader_open(rig->store.ring);
    reader_finish(reader);
    struct buffer text = {0};
    text_add_entry(&text, reader_peek(reader), &(struct text_style){0});
    json_add_entry(&text, reader_peek(reader), JSON_STANDARD);
    assert_non_null(strstr(buffer_text(&text), ", ... 1980 lost] [... 3000 lost]\n"));
    assert_non_null(strstr(buffer_text(&text), "\"cut\":{\"first\":{\"elements\":3000,\"shown\":1020,\"lost\":1980},"));
    buffer_free(&text);
    reader_close(reader);

    spoil(rig, 60);
    assert_int_equal(dump(rig, 3000).lost, 1);
    rig_close(rig);
}

static void an_overwritten_item_counts_as_one_lost_record(void **state) {
    (void)state;
    for (uint32_t count = 500; count < 7000; count += 1300) {
        struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
        const struct warp warp = rig_warp(rig, 1);
        for (int i = 0; i < 20; ++i)
            log_long(&warp, count);
        const struct tally tally = dump(rig, count);
        assert_true(tally.whole > 0 && tally.lost > 0);
        assert_int_equal(tally.whole + tally.lost, 20);
        rig_close(rig);
    }
}

static void check_kept(const struct failure *failure, void *samples) {
    for (uint32_t i = 0; i < failure->record_count; ++i, ++*(unsigned *)samples)
        assert_false(check_long_record(&failure->records[i], 3000, 64));
}

static void a_failure_keeps_the_start_of_its_spans_and_logs_them_whole(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    const struct warp warp = rig_warp(rig, 0x6);
    for (int i = 0; i < 2; ++i)
        warp_run(&warp, log_long_record, &(struct long_record){numbers, 3000, true});
    unsigned samples = 0;
    failures_visit(rig->store.ring, check_kept, &samples);
    assert_int_equal(samples, 1);
    assert_int_equal(dump(rig, 3000).whole, 2);
    rig_close(rig);
}

static void whole_and_partial_items_survive_an_archive(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    const struct warp warp = rig_warp(rig, 0x3);
    log_long(&warp, 3000);
    spoil(rig, 6000);

    char path[64];
    (void)snprintf(path, sizeof path, "%s/items.dlog", rig->folder);
    struct problem problem;
    struct archive_writer *writer = archive_create(path, NULL, &problem);
    struct reader *reader = reader_open(rig->store.ring);
    reader_finish(reader);
    for (const struct entry *entry; (entry = reader_peek(reader)) != NULL; reader_advance(reader))
        assert_true(archive_add(writer, entry, 1, &problem));
    reader_close(reader);
    assert_true(archive_close(writer, true, &problem));

    struct process process = {0};
    struct archive_reader *archive = archive_open(open(path, O_RDONLY | O_CLOEXEC), path, &process, &problem);
    struct tally tally = {.count = 3000};
    const struct entry *entry;
    for (enum archive_event event; (event = archive_next(archive, &entry)) != ARCHIVE_END && event != ARCHIVE_CUT;)
        if (event == ARCHIVE_ENTRY)
            take(&tally, entry);
    assert_false(archive_damage(archive, &problem));
    assert_int_equal(tally.whole, 1);
    assert_int_equal(tally.partial, 1);
    archive_reader_close(archive);
    process_close(&process);
    unlink(path);
    rig_close(rig);
}

int main(void) {
    for (uint32_t i = 0; i < sizeof numbers / sizeof *numbers; ++i)
        numbers[i] = i * 2654435761U;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_of_any_length_pass_whole_through_a_ring_that_is_smaller),
        cmocka_unit_test(no_record_comes_between_the_parts_of_an_item),
        cmocka_unit_test(an_item_whose_writer_died_shows_what_arrived_and_says_that_the_rest_is_lost),
        cmocka_unit_test(a_spoiled_part_is_marked_in_text_and_json_and_costs_no_other_record),
        cmocka_unit_test(an_overwritten_item_counts_as_one_lost_record),
        cmocka_unit_test(a_failure_keeps_the_start_of_its_spans_and_logs_them_whole),
        cmocka_unit_test(whole_and_partial_items_survive_an_archive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
