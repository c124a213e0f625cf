/* What goes into an archive comes out unchanged, and small. */
#include "archive/format.h"
#include "fixture.h"
#include "render/text.h"

#include <sys/stat.h>

static size_t file_size(const struct fixture *fixture) {
    struct stat file;
    assert_int_equal(stat(fixture->path, &file), 0);
    return (size_t)file.st_size;
}

static void entries_survive_unchanged(void **state) {
    struct fixture *fixture = *state;
    fixture_make_log(fixture, 20000);
    struct archive_writer *writer = archive_create(fixture->path, fixture->pool, &fixture->problem);
    for (size_t done = 0, count; done < fixture->log_count; done += count) {
        count = 1 + dice_below(&fixture->dice, (uint32_t)(fixture->log_count - done));
        assert_true(archive_add(writer, fixture->log + done, count, &fixture->problem));
        assert_in_range(archive_pending_bytes(writer), 0, 2 << 20);
    }
    assert_true(archive_close(writer, true, &fixture->problem));

    const struct entry *entry;
    assert_true(fixture_open(fixture));
    assert_true(fixture->process.ring_count > 0);
    for (size_t i = 0; i < fixture->log_count; ++i) {
        assert_int_equal(archive_next(fixture->reader, &entry), ARCHIVE_ENTRY);
        assert_same_entry(entry, &fixture->log[i]);
    }
    assert_int_equal(archive_next(fixture->reader, &entry), ARCHIVE_END);
    assert_true(archive_process_ended(fixture->reader));
    assert_false(archive_damage(fixture->reader, &fixture->problem));
}

static void scribble(struct fixture *fixture, size_t heap_bytes) {
    struct ring *ring = fixture->gpu;
    const uint32_t start = offsetof(struct ring_header, state);
    for (int i = 0; i < 3000; ++i)
        *ring_table(ring, start + dice_below(&fixture->dice, (uint32_t)ring->geometry.data_offset - start)) += 1;
    *ring_table(ring, ring->geometry.data_offset - 1) += 1;
    ring->header->state.archive[sizeof ring->header->state.archive - 1] = '\0';
    memset(ring->header->scratch, 's', sizeof ring->header->scratch);
    for (; ring->heap_bytes < heap_bytes; ++ring->heap_bytes)
        ring->heap[ring->heap_bytes] = (uint8_t)dice_bits(&fixture->dice, 1);
}

static void each_save_gives_the_tables_as_they_were_without_scratch(void **state) {
    struct fixture *fixture = *state;
    const struct ring *ring = fixture->gpu;
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    for (size_t round = 0; round < 4; ++round) {
        scribble(fixture, round * round * 600001);
        assert_true(archive_save_tables(writer, ring, RING_EVERYTHING, &fixture->problem));
        assert_true(round > 0 || fixture_open(fixture));
        const struct entry *entry;
        assert_int_equal(archive_next(fixture->reader, &entry), ARCHIVE_TABLES);
        assert_int_equal(archive_next(fixture->reader, &entry), ARCHIVE_CUT);

        const struct ring *copy = fixture->process.rings[0];
        const size_t rest = sizeof *ring->header;
        assert_memory_equal(copy->header, ring->header, ARCHIVE_RING_HEADER_BYTES);
        assert_null(memchr(copy->header->scratch, 's', sizeof copy->header->scratch));
        assert_memory_equal(ring_table(copy, rest), ring_table(ring, rest), ring->geometry.data_offset - rest);
        assert_int_equal(ring_heap_bytes(copy), ring_heap_bytes(ring));
        assert_memory_equal(copy->heap, ring->heap, ring_heap_bytes(ring));
    }
    assert_true(archive_close(writer, false, &fixture->problem));
}

static void only_changes_take_room(void **state) {
    struct fixture *fixture = *state;
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    assert_true(archive_save_tables(writer, fixture->gpu, RING_EVERYTHING, &fixture->problem));
    assert_in_range(file_size(fixture), 1, 500);
    scribble(fixture, 5000);
    assert_true(archive_save_tables(writer, fixture->gpu, RING_EVERYTHING, &fixture->problem));
    const size_t before = file_size(fixture);
    assert_true(archive_save_tables(writer, fixture->gpu, RING_EVERYTHING, &fixture->problem));
    assert_in_range(file_size(fixture) - before, 1, sizeof(struct archive_chunk) + 8);
    assert_true(archive_close(writer, true, &fixture->problem));
}

static void a_view_may_close_and_another_take_its_place(void **state) {
    struct fixture *fixture = *state;
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    for (uint64_t seq = 0; seq < 2; ++seq) {
        struct ring *view = sample_ring(3);
        struct entry entry = sample_entry(view, sample_site(view, (struct statement){.format = "hello"}), 1, "");
        entry.seq = seq;
        assert_true(archive_add(writer, &entry, 1, &fixture->problem));
        ring_close(view);
    }
    assert_true(archive_close(writer, true, &fixture->problem));
    assert_true(fixture_open(fixture));
    for (uint64_t seq = 0; seq < 2; ++seq) {
        const struct entry *entry;
        assert_int_equal(fixture_next(fixture, &entry), ARCHIVE_ENTRY);
        assert_string_equal(entry->site->format, "hello");
    }
    assert_int_equal(fixture->process.ring_count, 1);
}

static void the_standard_work_is_under_a_fiftieth_of_its_text(void **state) {
    struct fixture *fixture = *state;
    const struct site *site =
        sample_site(fixture->gpu, (struct statement){.format = "work %u call %u value %f",
                                                     .types = {TYPE(U32, 1), TYPE(U32, 1), TYPE(F32, 1)}});
    struct archive_writer *writer = archive_create(fixture->path, fixture->pool, &fixture->problem);
    size_t text_bytes = 0;
    for (uint32_t i = 0; i < 10000; ++i) {
        const uint32_t warp = dice_below(&fixture->dice, 1056 * 8), call = dice_below(&fixture->dice, 40);
        struct {
            uint32_t pairs[32][2];
            float values[32];
        } body;
        for (uint32_t lane = 0; lane < 32; ++lane) {
            body.pairs[lane][0] = warp * 32 + lane;
            body.pairs[lane][1] = call;
            body.values[lane] = (float)body.pairs[lane][0] * 0.5F + (float)call;
        }
        struct entry entry = sample_entry(fixture->gpu, site, UINT32_MAX, &body);
        entry.seq = (uint64_t)i * 32;
        entry.time_ns += i * 500 + dice_below(&fixture->dice, 100000);
        entry.block[0] = warp / 8;
        entry.warp = warp % 8;
        assert_true(archive_add(writer, &entry, 1, &fixture->problem));
        text_add_entry(&fixture->text, &entry, &(struct text_style){0});
        text_bytes += strlen(fixture_take_text(fixture));
    }
    assert_true(archive_close(writer, true, &fixture->problem));
    assert_in_range(file_size(fixture), 1, text_bytes / 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(entries_survive_unchanged),
        FIXTURE_TEST(each_save_gives_the_tables_as_they_were_without_scratch),
        FIXTURE_TEST(only_changes_take_room),
        FIXTURE_TEST(a_view_may_close_and_another_take_its_place),
        FIXTURE_TEST(the_standard_work_is_under_a_fiftieth_of_its_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
