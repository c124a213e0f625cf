/* The real writer against the real reader: whole warps, holes, laps, wraps and flow control. */
#include "base/clock.h"
#include "rig.h"
#include "ring/record.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define SEED 20261225U
#define UNITS (RING_MIN_BYTES / DEVLOG_UNIT_BYTES)
#define SMALL_UNITS 4U /* Of one lane's SHAPE_THREE_WORDS. */

static uint32_t random_word(unsigned *seed) {
    return (uint32_t)rand_r(seed) << 16 ^ (uint32_t)rand_r(seed);
}

static void log_small(struct rig *rig, size_t count) {
    const struct warp warp = rig_warp(rig, 1);
    while (count-- > 0)
        rig_log(rig, &warp, SHAPE_THREE_WORDS);
}

/* Reads as the drain thread does at a flush, until every ticket is accounted for. */
static void read_to_the_end(struct audit *audit, struct reader *reader, const struct rig *rig) {
    reader_note_ticket(reader, rig->log->ticket);
    for (const int64_t end_ns = clock_steady_ns() + 20 * NS_PER_S;
         audit->shown + audit->lost < rig->logged && clock_steady_ns() < end_ns;)
        audit_read(audit, reader);
    assert_int_equal(audit->wrong, 0);
    assert_int_equal(audit->shown + audit->lost, rig->logged);
}

static void every_record_arrives_whatever_its_lanes_and_shape(void **state) {
    (void)state;
    unsigned seed = SEED;
    printf("seed %u\n", seed);
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    struct ring *file = rig_open_file(rig);
    struct reader *readers[2] = {reader_open(rig->store.ring), reader_open(file)};
    struct audit audits[2] = {0};
    for (int round = 0; round < 250; ++round) {
        const uint32_t masks[] = {UINT32_MAX, random_word(&seed) | 1U << 31, 1U << round % 32, 0xf, 0x70, 0x101};
        struct warp warp = rig_warp(rig, masks[rand_r(&seed) % 6]);
        warp.block[1] = (uint32_t)round % 2;
        rig_log(rig, &warp, (unsigned)rand_r(&seed) % (SHAPE_COUNT + 1));
        for (int i = 0; i < 2; ++i) {
            audit_read(&audits[i], readers[i]);
            assert_int_equal(audits[i].shown, rig->logged);
            assert_int_equal(audits[i].wrong + audits[i].lost, 0);
        }
    }
    /* Both halves of the ticket have wrapped. */
    assert_true(reader_position(readers[0]) > UINT32_MAX + UNITS);
    assert_true(rig->store.ring->geometry.first_count + rig->logged > UINT32_MAX);
    reader_close(readers[0]);
    reader_close(readers[1]);
    ring_close(file);
    rig_close(rig);
}

static void a_record_knows_its_thread_block_grid_and_time(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_WAIT);
    struct warp warp = {.control = rig->control,
                        .lanes = 1U << 5,
                        .index = 30,
                        .block = {INT32_MAX, 65535, 65534},
                        .block_size = {7, 9, 16},
                        .grid_id = UINT64_C(0x3ff12345678)};
    store_add_clock_point(&rig->store, 0, -1234);
    rig_log(rig, &warp, SHAPE_THREE_WORDS);

    struct reader *reader = reader_open(rig->store.ring);
    const struct entry *entry = reader_peek(reader);
    assert_non_null(entry);
    struct devlog_record record = records_of(entry);
    uint32_t thread[3];
    assert_true(record_next(&record));
    record_thread(&record, thread);
    assert_memory_equal(thread, ((uint32_t[]){6, 2, 15}), sizeof thread);
    assert_memory_equal(entry->block, warp.block, sizeof warp.block);
    assert_int_equal(entry->grid_id, warp.grid_id);
    assert_int_equal(entry->time_ns, warp_clock_ns + 5 - 1234);
    reader_close(reader);
    rig_close(rig);
}

/* A writer that is stopped after one of its stores, while other things happen. */
struct interruption {
    struct rig *rig;
    unsigned stores_left;
    uint32_t lanes;
    size_t meanwhile; /* Small records that others write. */
    struct audit dump;
    uint64_t logged;
    bool happened;
};

static void interrupt(void *user) {
    struct interruption *stop = user;
    if (stop->stores_left-- != 0)
        return;
    log_small(stop->rig, stop->meanwhile);
    /* This is what would be left if the writer died here. */
    struct ring *file = rig_open_file(stop->rig);
    stop->dump = audit_dump(file, 0);
    ring_close(file);
    stop->logged = stop->rig->logged;
    stop->happened = true;
}

static uint32_t log_interrupted(struct interruption *stop, unsigned shape) {
    struct warp warp = rig_warp(stop->rig, stop->lanes);
    warp.block[2] = 1;
    warp.after_store = interrupt;
    warp.user = stop;
    return rig_log(stop->rig, &warp, shape);
}

/* With three lanes the first sends the header, and with four they share it. */
static const struct {
    uint32_t shape, lanes;
} writers[] = {{SHAPE_THREE_WORDS, 0x80000501}, {SHAPE_SEVEN_WORDS, 0x80000101}, {SHAPE_STRINGS, 0x80000101}};

static void a_writer_that_dies_after_any_store_hides_nothing_else(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof writers / sizeof *writers; ++i) {
        const uint32_t shape = writers[i].shape, lanes = writers[i].lanes, count = (uint32_t)__builtin_popcount(lanes);
        unsigned stores = 0;
        for (bool happened = true; happened; ++stores) {
            /* Its site is new, so the stores that publish it are among them. */
            struct interruption stop = {rig_open(DEVLOG_FULL_OVERWRITE), stores, lanes, .meanwhile = 5};
            log_interrupted(&stop, shape);
            happened = stop.happened;
            assert_int_equal(stop.dump.wrong, 0);
            /* Its records have no ticket yet, or are torn, or are whole. */
            assert_true(!happened || (stop.dump.shown == 5 && stop.dump.lost % count == 0) ||
                        (stop.dump.shown == 5 + count && stop.dump.lost == 0));

            const struct audit after = audit_dump(stop.rig->store.ring, 0);
            assert_int_equal(after.shown, stop.rig->logged);
            assert_int_equal(after.lost + after.wrong, 0);
            rig_close(stop.rig);
        }
        assert_true(stores > 20);
    }
}

static void a_writer_that_is_lapped_after_any_store_spoils_only_what_it_hits(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof writers / sizeof *writers; ++i) {
        const uint32_t shape = writers[i].shape, lanes = writers[i].lanes, count = (uint32_t)__builtin_popcount(lanes);
        for (unsigned stores = 0, happened = true; happened; ++stores) {
            struct interruption stop = {rig_open(DEVLOG_FULL_OVERWRITE), UINT32_MAX, lanes, .meanwhile = 0};
            struct reader *live = reader_open(stop.rig->store.ring);
            struct audit seen = {0};
            log_interrupted(&stop, shape);
            audit_read(&seen, live);

            stop.stores_left = stores;
            stop.meanwhile = UNITS / SMALL_UNITS + 40;
            const uint64_t before = stop.rig->log->ticket;
            const uint32_t id = log_interrupted(&stop, shape);
            happened = stop.happened;
            const uint32_t own_units =
                (uint32_t)(stop.rig->log->ticket - before) - (happened ? (uint32_t)stop.meanwhile * SMALL_UNITS : 0);

            const struct audit dump = audit_dump(stop.rig->store.ring, id);
            assert_int_equal(dump.wrong + stop.dump.wrong, 0);
            assert_int_equal(dump.shown + dump.lost, stop.rig->logged);
            assert_int_equal(dump.found, happened ? 0 : count);
            if (happened) {
                assert_int_equal(stop.dump.shown, UNITS / SMALL_UNITS);
                assert_in_range(stop.dump.shown - dump.shown, 0, own_units / SMALL_UNITS + 2);
            }
            read_to_the_end(&seen, live, stop.rig);
            assert_int_equal(seen.shown, dump.shown + (happened ? count : 0));
            reader_close(live);
            rig_close(stop.rig);
        }
    }
}

static void a_live_reader_waits_at_a_hole_and_then_steps_over_it(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_WAIT);
    struct reader *reader = reader_open(rig->store.ring);
    struct audit audit = {0};
    log_small(rig, 2);
    rig->log->ticket += UINT64_C(7) << 32 | 12; /* A writer that died with its ticket. */
    rig->logged += 7;
    log_small(rig, 3);
    audit_read(&audit, reader);
    assert_int_equal(audit.shown, 2);

    read_to_the_end(&audit, reader, rig);
    assert_int_equal(audit.shown, 5);
    reader_close(reader);
    rig_close(rig);
}

/* The process is stopped and continued while a writer has a ticket, and the drain thread is the first to run again. */
static void time_in_which_a_reader_did_not_run_is_no_wait_at_a_hole(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_WAIT);
    struct reader *reader = reader_open(rig->store.ring);
    reader_set_timeout(reader, 250 * NS_PER_MS);
    struct audit audit = {0};
    rig->log->ticket += UINT64_C(1) << 32 | SMALL_UNITS;
    log_small(rig, 3);
    audit_read(&audit, reader);
    clock_sleep_ns(300 * NS_PER_MS);
    audit_read(&audit, reader);
    assert_int_equal(audit.shown + audit.lost, 0);
    reader_close(reader);
    rig_close(rig);
}

static void counts_stay_exact_through_many_wraps_that_nobody_watched(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    struct reader *reader = reader_open(rig->store.ring);
    struct audit audit = {0};
    log_small(rig, 1);
    audit_read(&audit, reader);
    /* Each jump stands for a flood. Together they are three wraps of the position, to the very unit, and more of the
     * count. */
    const uint32_t jump_units = (1U << 23) - SMALL_UNITS;
    for (int i = 0; i < 3 * 512; ++i) {
        log_small(rig, 1);
        rig->log->ticket += (uint64_t)jump_units * 8 << 32 | jump_units;
        rig->logged += (uint64_t)jump_units * 8;
    }
    /* The first entry is still there, as the ring's start can be, and its position looks current again. */
    log_small(rig, 400);
    read_to_the_end(&audit, reader, rig);
    assert_true(audit.lost > UINT64_C(20) << 32);

    const struct audit dump = audit_dump(rig->store.ring, 0);
    assert_int_equal(dump.shown, 400);
    assert_int_equal(dump.shown + dump.lost, rig->logged);
    reader_close(reader);
    rig_close(rig);
}

struct drainer {
    struct rig *rig;
    struct reader *reader;
    struct audit audit;
    uint64_t naps;
};

/* A drain thread that is slow, but alive: it shows a heartbeat for twice the writers' timeout before each read. */
static void drain_slowly(void *user) {
    struct drainer *drainer = user;
    if (++drainer->naps % (UINT64_C(2) * DEVLOG_TIMEOUT_MS) == 0)
        audit_read(&drainer->audit, drainer->reader);
    drainer->rig->store.ring->header->words.drain =
        drainer->naps * 2 << 32 | (uint32_t)(reader_position(drainer->reader) + UNITS);
}

static void check_nothing_is_lost(void (*drain)(void *drainer)) {
    struct rig *rig = rig_open(DEVLOG_FULL_WAIT);
    struct drainer drainer = {rig, reader_open(rig->store.ring), {0}, 0};
    struct warp warp = rig_warp(rig, 1);
    warp.in_nap = drain;
    warp.user = &drainer;
    for (unsigned i = 0; i < 2 * UNITS; ++i)
        rig_log(rig, &warp, i % SHAPE_COUNT);
    assert_true(drainer.naps > 0);
    read_to_the_end(&drainer.audit, drainer.reader, rig);
    assert_int_equal(drainer.audit.lost, 0);
    reader_close(drainer.reader);
    rig_close(rig);
}

static void writers_wait_for_a_slow_drain_and_lose_nothing(void **state) {
    (void)state;
    check_nothing_is_lost(drain_slowly);
}

/* Every tenth nap lasts a minute, and the drain thread gets to run only a few naps after it. */
static void drain_after_a_stop(void *user) {
    struct drainer *drainer = user;
    if (++drainer->naps % 10 == 5)
        warp_clock_ns += 60 * NS_PER_S;
    if (drainer->naps % 10 != 0)
        return;
    audit_read(&drainer->audit, drainer->reader);
    drainer->rig->store.ring->header->words.drain =
        drainer->naps * 2 << 32 | (uint32_t)(reader_position(drainer->reader) + UNITS);
}

static void time_in_which_a_writer_did_not_run_is_no_wait_for_the_drain(void **state) {
    (void)state;
    check_nothing_is_lost(drain_after_a_stop);
}

struct crowd {
    struct rig *rig;
    uint64_t ticket; /* As it was when the first thread had taken its own. */
    unsigned naps_without_ticket;
};

static void nap_behind_the_first(void *user) {
    struct crowd *crowd = user;
    crowd->naps_without_ticket += crowd->rig->log->ticket == crowd->ticket;
    if (crowd->rig->log->ticket != crowd->ticket)
        crowd->rig->store.ring->header->words.drain += UNITS;
}

static void let_another_thread_log(void *user) {
    struct crowd *crowd = user;
    crowd->ticket = crowd->rig->log->ticket;
    struct warp warp = rig_warp(crowd->rig, 1);
    warp.in_nap = nap_behind_the_first;
    warp.user = crowd;
    rig_log(crowd->rig, &warp, SHAPE_THREE_WORDS);
}

/* Each sleeper with a ticket is a hole that the drain thread must wait at, so a crowd of them would stall it. */
static void host_threads_sleep_without_a_ticket_while_one_waits_for_room_but_not_for_ever(void **state) {
    (void)state;
    struct crowd crowd = {.rig = rig_open(DEVLOG_FULL_WAIT)};
    log_small(crowd.rig, UNITS / SMALL_UNITS);
    struct warp warp = rig_warp(crowd.rig, 1);
    warp.in_nap = let_another_thread_log;
    warp.user = &crowd;
    rig_log(crowd.rig, &warp, SHAPE_THREE_WORDS);
    assert_in_range(crowd.naps_without_ticket, 2, 100);
    assert_int_equal(crowd.rig->log->blocked, 0);
    rig_close(crowd.rig);
}

static void writers_wait_once_for_a_drain_that_stands_still(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_WAIT);
    const uint64_t start_ns = warp_clock_ns;
    log_small(rig, 2 * UNITS);
    assert_in_range((warp_clock_ns - start_ns) / NS_PER_MS, DEVLOG_TIMEOUT_MS - 10, DEVLOG_TIMEOUT_MS + 10);
    const struct audit dump = audit_dump(rig->store.ring, 0);
    assert_int_equal(dump.shown, UNITS / SMALL_UNITS);
    assert_int_equal(dump.shown + dump.lost, rig->logged);
    rig_close(rig);
}

struct frozen_check {
    struct rig *rig;
    uint8_t before[RING_MIN_BYTES];
    unsigned naps;
    bool changed;
};

static void check_frozen(void *user) {
    struct frozen_check *check = user;
    ++check->naps;
    check->changed |= memcmp(check->before, check->rig->store.ring->data, sizeof check->before) != 0;
}

static void nothing_is_overwritten_after_a_failed_assertion(void **state) {
    (void)state;
    static struct frozen_check check;
    check.rig = rig_open(DEVLOG_FULL_OVERWRITE);
    log_small(check.rig, UNITS);
    struct warp warp = rig_warp(check.rig, 0xff);
    assert_int_equal(warp_run(&warp, assert_lane_below, &(uint32_t){2}), 6);

    memcpy(check.before, check.rig->store.ring->data, sizeof check.before);
    warp = rig_warp(check.rig, 1);
    warp.in_nap = check_frozen;
    warp.user = &check;
    rig_log(check.rig, &warp, SHAPE_THREE_WORDS);
    assert_true(check.naps > DEVLOG_TIMEOUT_MS / 2);
    assert_false(check.changed);
    rig_close(check.rig);
}

static void records_of_a_site_that_does_not_fit_are_counted(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_WAIT);
    struct reader *reader = reader_open(rig->store.ring);
    struct audit audit = {0};
    log_small(rig, 1);
    rig_fill_sites(rig);
    const struct warp warp = rig_warp(rig, 0x7);
    rig_log(rig, &warp, SHAPE_STRINGS);
    log_small(rig, 1);
    rig_log(rig, &warp, SHAPE_SEVEN_WORDS);
    assert_true(reader_may_hide_loss(reader));
    read_to_the_end(&audit, reader, rig);
    assert_int_equal(audit.shown, 2);
    reader_close(reader);
    rig_close(rig);
}

static void scribbles_never_become_records(void **state) {
    (void)state;
    unsigned seed = SEED;
    printf("seed %u\n", seed);
    struct rig *rig = rig_open(DEVLOG_FULL_OVERWRITE);
    for (int i = 0; i < 60; ++i) {
        const struct warp warp = rig_warp(rig, random_word(&seed) | 1);
        rig_log(rig, &warp, (unsigned)i % SHAPE_COUNT);
    }
    log_small(rig, 1);
    uint64_t shown = rig->logged;
    for (int i = 0; i < 200; ++i) {
        rig->store.ring->data[(size_t)rand_r(&seed) % (RING_MIN_BYTES / 2)] ^= (uint8_t)(1U << i % 8);
        const struct audit dump = audit_dump(rig->store.ring, 0);
        assert_int_equal(dump.wrong, 0);
        assert_true(dump.shown <= shown && dump.shown + dump.lost <= rig->logged);
        shown = dump.shown;
    }
    assert_true(shown < rig->logged / 2);
    rig_close(rig);
}

static void a_ticket_that_a_scribble_puts_far_ahead_is_not_waited_for(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_WAIT);
    struct reader *reader = reader_open(rig->store.ring);
    rig->store.ring->header->words.near_position += UINT64_C(1) << 40;
    rig->store.ring->header->words.near_count += UINT64_C(1) << 40;
    assert_int_equal(reader_note_ticket(reader, rig->log->ticket), reader_position(reader));
    reader_finish(reader);
    assert_null(reader_peek(reader));
    reader_close(reader);
    rig_close(rig);
}

static void a_file_that_is_cut_while_it_is_read_gives_what_is_left(void **state) {
    (void)state;
    struct rig *rig = rig_open(DEVLOG_FULL_WAIT);
    log_small(rig, 100);
    struct ring *file = rig_open_file(rig);
    assert_int_equal(ftruncate(own_file_fd(&rig->store.file),
                               (off_t)file->geometry.data_offset + 40L * SMALL_UNITS * DEVLOG_UNIT_BYTES + 20),
                     0);
    const struct audit dump = audit_dump(file, 0);
    assert_int_equal(dump.shown, 40);
    assert_true(file->damaged);
    ring_close(file);
    rig_close(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_record_arrives_whatever_its_lanes_and_shape),
        cmocka_unit_test(a_record_knows_its_thread_block_grid_and_time),
        cmocka_unit_test(a_writer_that_dies_after_any_store_hides_nothing_else),
        cmocka_unit_test(a_writer_that_is_lapped_after_any_store_spoils_only_what_it_hits),
        cmocka_unit_test(a_live_reader_waits_at_a_hole_and_then_steps_over_it),
        cmocka_unit_test(time_in_which_a_reader_did_not_run_is_no_wait_at_a_hole),
        cmocka_unit_test(time_in_which_a_writer_did_not_run_is_no_wait_for_the_drain),
        cmocka_unit_test(host_threads_sleep_without_a_ticket_while_one_waits_for_room_but_not_for_ever),
        cmocka_unit_test(counts_stay_exact_through_many_wraps_that_nobody_watched),
        cmocka_unit_test(writers_wait_for_a_slow_drain_and_lose_nothing),
        cmocka_unit_test(writers_wait_once_for_a_drain_that_stands_still),
        cmocka_unit_test(nothing_is_overwritten_after_a_failed_assertion),
        cmocka_unit_test(records_of_a_site_that_does_not_fit_are_counted),
        cmocka_unit_test(scribbles_never_become_records),
        cmocka_unit_test(a_ticket_that_a_scribble_puts_far_ahead_is_not_waited_for),
        cmocka_unit_test(a_file_that_is_cut_while_it_is_read_gives_what_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
