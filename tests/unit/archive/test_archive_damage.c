/* A cut or damaged archive gives every whole chunk, nothing false, and a count of the rest. */
#include "archive/chunk.h"
#include "fixture.h"

#include <unistd.h>

#define COMMITS 4U

struct written {
    struct buffer bytes;
    size_t ends[COMMITS]; /* The file's size after each commit. */
};

static struct written write_log(struct fixture *fixture, size_t each) {
    struct written written = {0};
    fixture_make_log(fixture, each * COMMITS);
    struct archive_writer *writer = archive_create(fixture->path, fixture->pool, &fixture->problem);
    for (size_t i = 0; i < COMMITS; ++i) {
        assert_true(archive_add(writer, fixture->log + i * each, each, &fixture->problem));
        assert_true(archive_commit(writer, &fixture->problem));
        assert_int_equal(archive_pending_bytes(writer), 0);
        fixture_load(fixture, &written.bytes);
        written.ends[i] = written.bytes.size;
    }
    assert_true(archive_close(writer, true, &fixture->problem));
    fixture_load(fixture, &written.bytes);
    return written;
}

static void a_file_cut_at_any_byte_gives_every_whole_chunk(void **state) {
    struct fixture *fixture = *state;
    struct written written = write_log(fixture, 2);
    for (size_t size = written.bytes.size - 1; size > 0; --size) {
        assert_int_equal(truncate(fixture->path, (off_t)size), 0);
        assert_true(fixture_open(fixture));
        const struct entry *entry;
        for (size_t i = 0; i < fixture->log_count && written.ends[i / 2] <= size; ++i) {
            assert_int_equal(fixture_next(fixture, &entry), ARCHIVE_ENTRY);
            assert_same_entry(entry, &fixture->log[i]);
        }
        assert_int_equal(fixture_next(fixture, &entry), ARCHIVE_CUT);
        assert_true(archive_damage(fixture->reader, &fixture->problem));
        assert_contains(fixture->problem.text, "run.dlog is cut short");
    }
    buffer_free(&written.bytes);
}

/* Reads to the end. Each ring's entries and losses must follow on, up to its last. Returns how many entries came. */
static size_t read_with_exact_accounts(struct fixture *fixture) {
    uint64_t seqs[2] = {0};
    size_t next = 0, count = 0;
    const struct entry *entry;
    assert_true(fixture_open(fixture));
    while (fixture_next(fixture, &entry) == ARCHIVE_ENTRY) {
        const int32_t device = entry->ring->identity.device;
        assert_int_equal(entry->seq, seqs[device + 1]);
        seqs[device + 1] += entry->count;
        if (entry->site == NULL)
            continue;
        while (fixture->log[next].ring->identity.device != device || fixture->log[next].seq != entry->seq)
            assert_true(++next < fixture->log_count);
        assert_same_entry(entry, &fixture->log[next]);
        ++count;
    }
    for (size_t i = 0; i < fixture->log_count; ++i)
        seqs[fixture->log[i].ring->identity.device + 1] -= fixture->log[i].count;
    assert_true(seqs[0] == 0 && seqs[1] == 0);
    return count;
}

static void damage_at_any_byte_is_reported_and_counted(void **state) {
    struct fixture *fixture = *state;
    struct written written = write_log(fixture, 2);
    for (size_t at = sizeof(struct archive_header); at < written.bytes.size; ++at) {
        written.bytes.bytes[at] ^= 0x10;
        fixture_store(fixture, written.bytes.bytes, written.bytes.size);
        written.bytes.bytes[at] ^= 0x10;
        read_with_exact_accounts(fixture);
        assert_true(archive_damage(fixture->reader, &fixture->problem));
        assert_contains(fixture->problem.text, "run.dlog has 1 damaged chunk at byte");
        assert_true(fixture->process.damaged);
    }
    buffer_free(&written.bytes);
}

/* Flips a bit in the payload of the chunk that starts at `start`, and returns that chunk's header. */
static struct archive_chunk spoil_chunk(struct fixture *fixture, struct buffer *bytes, size_t start) {
    struct archive_chunk chunk;
    memcpy(&chunk, bytes->bytes + start, sizeof chunk);
    bytes->bytes[start + sizeof chunk] ^= 1;
    fixture_store(fixture, bytes->bytes, bytes->size);
    bytes->bytes[start + sizeof chunk] ^= 1;
    return chunk;
}

static void damage_to_a_chunk_without_entries_loses_no_entry(void **state) {
    struct fixture *fixture = *state;
    struct written written = write_log(fixture, 4);
    const size_t all = read_with_exact_accounts(fixture);
    for (int killed = 0; killed < 2; ++killed) {
        written.bytes.size = killed ? written.ends[COMMITS - 1] : written.bytes.size;
        struct archive_chunk chunk;
        for (size_t at = sizeof(struct archive_header); at < written.bytes.size;
             at += sizeof chunk + chunk.stored_bytes) {
            chunk = spoil_chunk(fixture, &written.bytes, at);
            assert_true(chunk.kind == ARCHIVE_CHUNK_ENTRIES || read_with_exact_accounts(fixture) == all);
        }
    }
    buffer_free(&written.bytes);
}

static void a_ring_with_no_entries_outlives_damage_to_its_first_chunk(void **state) {
    struct fixture *fixture = *state;
    struct ring *gpu = fixture->gpu;
    assert_true(ring_patch(gpu, gpu->geometry.heap_offset + 8, "scatter", 8));
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    assert_true(archive_save_tables(writer, gpu, RING_EVERYTHING, &fixture->problem));
    gpu->header->state.error = 700;
    assert_true(archive_save_tables(writer, gpu, RING_EVERYTHING, &fixture->problem));
    assert_true(archive_close(writer, true, &fixture->problem));
    fixture_load(fixture, &fixture->text);
    spoil_chunk(fixture, &fixture->text, sizeof(struct archive_header));

    const struct entry *entry;
    assert_true(fixture_open(fixture));
    assert_int_equal(fixture->process.ring_count, 1);
    assert_string_equal(ring_heap_text(fixture->process.rings[0], 8), "scatter");
    assert_int_equal(fixture_next(fixture, &entry), ARCHIVE_END);
    assert_int_equal(fixture->process.rings[0]->header->state.error, 700);
}

static void a_site_in_the_overflow_comes_with_its_entries_and_is_repeated(void **state) {
    struct fixture *fixture = *state;
    struct ring *ring = sample_ring_with_sections(0, NULL, 0);
    const struct site *site = sample_site(ring, (struct statement){.format = "far", .number = DEVLOG_SITE_LIMIT - 9});
    assert_non_null(site);
    const struct entry written = sample_entry(ring, site, 1, ""), *entry;
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    assert_true(archive_add(writer, &written, 1, &fixture->problem));
    assert_true(archive_close(writer, true, &fixture->problem));
    fixture_load(fixture, &fixture->text);
    for (int turn = 0; turn < 2; ++turn) {
        assert_true(fixture_open(fixture));
        assert_int_equal(fixture_next(fixture, &entry), ARCHIVE_ENTRY);
        assert_same_entry(entry, &written);
        spoil_chunk(fixture, &fixture->text, sizeof(struct archive_header));
    }
    ring_close(ring);
}

static void a_ring_of_a_later_layout_is_refused_by_name(void **state) {
    struct fixture *fixture = *state;
    fixture->host->header->layout = 99;
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    assert_true(archive_save_tables(writer, fixture->host, RING_HEADER, &fixture->problem));
    assert_true(archive_close(writer, true, &fixture->problem));
    assert_false(fixture_open(fixture));
    assert_contains(fixture->problem.text, "run.dlog has records of layout 99");
}

static void a_long_archive_outlives_damage_to_its_first_chunk(void **state) {
    struct fixture *fixture = *state;
    struct written written = write_log(fixture, 1500);
    const size_t all = read_with_exact_accounts(fixture);
    memset(written.bytes.bytes + sizeof(struct archive_header), 0, 10000);
    fixture_store(fixture, written.bytes.bytes, written.bytes.size);
    assert_in_range(read_with_exact_accounts(fixture), all * 2 / 3, all - 1);
    buffer_free(&written.bytes);
}

static void missing_and_repeated_chunks_are_damage(void **state) {
    struct fixture *fixture = *state;
    struct written written = write_log(fixture, 100);
    const size_t all = read_with_exact_accounts(fixture);
    for (size_t resume = 1; resume <= 3; resume += 2) {
        buffer_add(&fixture->text, written.bytes.bytes, written.ends[2]);
        buffer_add(&fixture->text, written.bytes.bytes + written.ends[resume],
                   written.bytes.size - written.ends[resume]);
        fixture_store(fixture, fixture->text.bytes, fixture->text.size);
        fixture->text.size = 0;
        assert_int_equal(read_with_exact_accounts(fixture) == all, resume == 1);
        assert_true(archive_damage(fixture->reader, &fixture->problem));
    }
    buffer_free(&written.bytes);
}

static void a_chunk_of_an_unknown_kind_is_skipped(void **state) {
    struct fixture *fixture = *state;
    struct written written = write_log(fixture, 2);
    struct archive_chunk end;
    struct packer packer = {0};
    written.bytes.size = written.ends[COMMITS - 1];
    memcpy(&end, written.bytes.bytes + written.bytes.size, sizeof end);
    buffer_add(&fixture->text, &(struct archive_end){0}, sizeof(struct archive_end));
    for (unsigned i = 0; i < 2; ++i) {
        assert_true(packer_pack(&packer, i == 0 ? 99 : ARCHIVE_CHUNK_END, end.number + i, &fixture->text));
        buffer_add(&written.bytes, packer.chunk.bytes, packer.chunk.size);
    }
    fixture_store(fixture, written.bytes.bytes, written.bytes.size);
    assert_true(read_with_exact_accounts(fixture) > 0);
    assert_false(archive_damage(fixture->reader, &fixture->problem));
    packer_free(&packer);
    buffer_free(&written.bytes);
}

static void a_wrong_empty_or_newer_file_is_refused_by_name(void **state) {
    struct fixture *fixture = *state;
    fixture_store(fixture, "", 0);
    assert_false(fixture_open(fixture));
    assert_contains(fixture->problem.text, "run.dlog is empty");
    fixture_store(fixture, "hello", 5);
    assert_false(fixture_open(fixture));
    assert_contains(fixture->problem.text, "run.dlog is not a devlog");
    fixture_store(fixture, ARCHIVE_MAGIC "\3\0\0\0\0\0\0", sizeof(struct archive_header));
    assert_false(fixture_open(fixture));
    assert_contains(fixture->problem.text, "run.dlog is an archive of format 3, and this build reads up to 2; upgrade");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_file_cut_at_any_byte_gives_every_whole_chunk),
        FIXTURE_TEST(damage_at_any_byte_is_reported_and_counted),
        FIXTURE_TEST(damage_to_a_chunk_without_entries_loses_no_entry),
        FIXTURE_TEST(a_ring_with_no_entries_outlives_damage_to_its_first_chunk),
        FIXTURE_TEST(a_site_in_the_overflow_comes_with_its_entries_and_is_repeated),
        FIXTURE_TEST(a_ring_of_a_later_layout_is_refused_by_name),
        FIXTURE_TEST(a_long_archive_outlives_damage_to_its_first_chunk),
        FIXTURE_TEST(missing_and_repeated_chunks_are_damage),
        FIXTURE_TEST(a_chunk_of_an_unknown_kind_is_skipped),
        FIXTURE_TEST(a_wrong_empty_or_newer_file_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
