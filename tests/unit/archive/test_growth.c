/* Sections and the area read the same from a mapping, from a file and from an archive. */
#include "fixture.h"
#include "ring/area.h"
#include "ring/sections.h"
#include "ring/store.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNKNOWN_KIND 77U
#define AREA_BYTES RING_MIN_AREA_BYTES
#define MOST_OBJECT_BYTES 9000U

/* A ring in the fixture's folder, with a second view that reads its file. */
struct made {
    struct store store;
    struct ring *file;
    int folder_fd;
    int fd; /* The view `file` owns it. */
};

static struct made make_ring(struct fixture *fixture) {
    const struct store_plan plan = {
        .folder = fixture->folder,
        .identity = {.pid = 4121},
        .data_bytes = RING_MIN_BYTES,
        .area_bytes = AREA_BYTES,
        .has_journal = true,
        .journal_slots = 16,
        .sections = {{RING_SECTION_TRACKS, RING_JOURNAL, 100}, {UNKNOWN_KIND, RING_EVERYTHING, 5000}}};
    struct made made = {.folder_fd = open(fixture->folder, O_RDONLY | O_DIRECTORY)};
    assert_true(store_create(&made.store, &plan, made.folder_fd, "gpu0.ring", &fixture->problem));
    store_publish(&made.store, made.folder_fd);
    made.fd = openat(made.folder_fd, "gpu0.ring", O_RDWR);
    made.file = ring_open(made.fd, "gpu0.ring", &fixture->problem);
    assert_non_null(made.file);
    return made;
}

static void free_ring(struct made *made) {
    ring_close(made->file);
    store_discard(&made->store, made->folder_fd);
    close(made->folder_fd);
}

/* Saves that part of the ring, and returns the archive's view of it once that save has been read back. */
static const struct ring *through_archive(struct fixture *fixture, struct archive_writer *writer,
                                          const struct ring *ring, enum ring_part part) {
    const struct entry *entry;
    assert_true(archive_save_tables(writer, ring, part, &fixture->problem));
    assert_true(fixture->reader != NULL || fixture_open(fixture));
    assert_int_equal(fixture_next(fixture, &entry), ARCHIVE_CUT);
    return fixture->process.rings[0];
}

static char last_byte(const struct ring *ring, uint32_t kind, size_t expected_bytes) {
    size_t bytes;
    const char *section = ring_section(ring, kind, &bytes);
    assert_non_null(section);
    assert_int_equal(bytes, expected_bytes);
    return section[bytes - 1];
}

static void a_section_is_refreshed_and_archived_with_its_part(void **state) {
    struct fixture *fixture = *state;
    struct made made = make_ring(fixture);
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    memset(ring_section(made.store.ring, RING_SECTION_TRACKS, NULL), 't', 100);
    memset(ring_section(made.store.ring, UNKNOWN_KIND, NULL), 'u', 5000);
    for (enum ring_part part = RING_HEADER; part <= RING_EVERYTHING; ++part) {
        ring_refresh(made.file, part);
        const struct ring *views[] = {made.file, through_archive(fixture, writer, made.store.ring, part)};
        for (size_t i = 0; i < 2; ++i) {
            assert_int_equal(last_byte(views[i], RING_SECTION_TRACKS, 100), part >= RING_JOURNAL ? 't' : 0);
            assert_int_equal(last_byte(views[i], UNKNOWN_KIND, 5000), part == RING_EVERYTHING ? 'u' : 0);
            assert_null(ring_section(views[i], RING_SECTION_MAILBOX, NULL));
        }
    }
    assert_true(archive_close(writer, true, &fixture->problem));
    free_ring(&made);
}

static void a_section_out_of_bounds_is_absent(void **state) {
    struct made made = make_ring(*state);
    const struct ring *ring = made.store.ring;
    struct ring_section *first = (void *)(ring->header + 1);
    const struct ring_span wrong[] = {{0, 100},
                                      {first->offset + 8, 100},
                                      {first->offset, UINT64_MAX},
                                      {ring->geometry.data_offset - 96, 100},
                                      {UINT64_MAX - 15, 100}};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; ++i) {
        size_t bytes = 1;
        first->offset = wrong[i].start;
        first->bytes = wrong[i].end;
        assert_null(ring_section(ring, RING_SECTION_TRACKS, &bytes));
        assert_int_equal(bytes, 0);
        assert_non_null(ring_section(ring, UNKNOWN_KIND, NULL));
    }
    free_ring(&made);
}

static void a_newer_format_or_layout_is_refused_by_name(void **state) {
    struct fixture *fixture = *state;
    struct ring_header *header = fixture->gpu->header;
    header->layout = 99;
    assert_null(ring_blank(header, "gpu0.ring", &fixture->problem));
    assert_contains(fixture->problem.text, "gpu0.ring has records of layout 99, and this build reads up to");
    header->format = 99;
    assert_null(ring_blank(header, "gpu0.ring", &fixture->problem));
    assert_contains(fixture->problem.text, "gpu0.ring is a ring of format 99, and this build reads up to");
}

/* Every byte of the area follows from its position, so any read can be checked. */
static uint8_t byte_at(uint64_t position) {
    return (uint8_t)(position % 251);
}

static uint64_t add_object(struct store *store, size_t size) {
    uint8_t bytes[MOST_OBJECT_BYTES];
    for (size_t i = 0; i < size; ++i)
        bytes[i] = byte_at(store->area_end + i);
    return store_area_add(store, bytes, size);
}

static bool reads_back(const struct ring *ring, uint64_t position, size_t size) {
    uint8_t bytes[MOST_OBJECT_BYTES];
    if (!ring_area_read(ring, position, bytes, size))
        return false;
    for (size_t i = 0; i < size; ++i)
        if (bytes[i] != byte_at(position + i))
            fail_msg("byte %zu of the object at %zu is wrong", i, (size_t)position);
    return true;
}

static void every_view_has_an_object_until_it_is_overwritten(void **state) {
    enum { OBJECTS = 120 };
    struct fixture *fixture = *state;
    struct made made = make_ring(fixture);
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    struct ring *copy = ring_blank(made.file->header, "a copy", &fixture->problem);
    uint64_t positions[OBJECTS];
    size_t sizes[OBJECTS];
    for (size_t count = 0; count < OBJECTS;) {
        /* Some bursts are longer than the area, so the archive and the copy miss objects. */
        for (size_t burst = 1 + dice_below(&fixture->dice, 25); burst > 0 && count < OBJECTS; --burst, ++count) {
            sizes[count] = 2 + dice_below(&fixture->dice, MOST_OBJECT_BYTES - 1);
            positions[count] = add_object(&made.store, sizes[count]);
            assert_true(positions[count] > (count > 0 ? positions[count - 1] : 0));
        }
        ring_area_copy(copy, made.file);
        const struct ring *views[] = {made.store.ring, made.file, copy,
                                      through_archive(fixture, writer, made.store.ring, RING_JOURNAL)};
        for (size_t i = 0; i < count * 4; ++i) {
            const uint64_t position = positions[i / 4], age = made.store.area_end - position;
            assert_int_equal(store_area_room(&made.store, position), age < AREA_BYTES ? AREA_BYTES - age : 0);
            assert_int_equal(reads_back(views[i % 4], position, sizes[i / 4]), age <= AREA_BYTES);
            assert_true(age > AREA_BYTES || reads_back(views[i % 4], position + 1, sizes[i / 4] - 1));
            assert_false(reads_back(views[i % 4], made.store.area_end, 1) || reads_back(views[i % 4], 0, 1));
        }
    }
    assert_true(archive_close(writer, true, &fixture->problem));
    ring_close(copy);
    free_ring(&made);
}

static void a_copy_keeps_the_objects_on_both_sides_of_a_gap(void **state) {
    struct fixture *fixture = *state;
    struct made made = make_ring(fixture);
    struct ring *copy = ring_blank(made.file->header, "a copy", &fixture->problem);
    uint8_t bytes[64];
    for (uint64_t i = 0; i < 3; ++i) {
        const uint64_t position = add_object(&made.store, sizeof bytes);
        assert_true(ring_area_read(made.file, position, bytes, sizeof bytes));
        assert_true(i == 1 || ring_area_patch(copy, position, bytes, sizeof bytes));
    }
    for (uint64_t i = 0; i < 3; ++i)
        assert_int_equal(reads_back(copy, RING_AREA_FIRST_POSITION + i * sizeof bytes, sizeof bytes), i != 1);
    assert_false(reads_back(copy, RING_AREA_FIRST_POSITION, 3 * sizeof bytes));
    ring_close(copy);
    free_ring(&made);
}

static void *add_many(void *store) {
    for (int i = 0; i < 4000; ++i)
        add_object(store, 4096);
    return NULL;
}

static void a_read_that_races_with_the_owner_is_whole_or_refused(void **state) {
    struct made made = make_ring(*state);
    pthread_t owner;
    assert_int_equal(pthread_create(&owner, NULL, add_many, &made.store), 0);
    for (size_t turn = 0; pthread_tryjoin_np(owner, NULL) != 0; ++turn) {
        const uint64_t oldest = __atomic_load_n(&made.store.area_end, __ATOMIC_RELAXED) - AREA_BYTES;
        reads_back(turn % 2 == 0 ? made.store.ring : made.file, oldest, MOST_OBJECT_BYTES);
    }
    assert_true(reads_back(made.file, made.store.area_end - AREA_BYTES, MOST_OBJECT_BYTES));
    free_ring(&made);
}

static void the_file_grows_only_with_use_and_never_past_its_limit(void **state) {
    struct made made = make_ring(*state);
    const struct ring_geometry *shape = &made.file->geometry;
    struct stat file;
    struct rlimit before;
    assert_int_equal(fstat(made.fd, &file), 0);
    assert_int_equal(file.st_size, shape->heap_offset);

    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){shape->area_offset, before.rlim_max}), 0);
    const uint64_t refused = add_object(&made.store, 8);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(refused, 0);

    const uint64_t position = add_object(&made.store, 8);
    assert_true(reads_back(made.file, position, 8));
    assert_int_equal(store_area_add(&made.store, made.store.ring->header, AREA_BYTES + 1), 0);
    store_reclaim(&made.store, made.folder_fd);
    assert_false(reads_back(made.store.ring, position, 8));
    assert_int_equal(add_object(&made.store, 8), 0);
    free_ring(&made);
}

static void a_file_that_is_cut_inside_its_area_is_damaged(void **state) {
    struct fixture *fixture = *state;
    struct made made = make_ring(fixture);
    const uint64_t kept = add_object(&made.store, 64), cut = add_object(&made.store, 64);
    assert_int_equal(ftruncate(made.fd, (off_t)(made.file->geometry.area_offset + cut + 8)), 0);
    struct ring *file = ring_open(dup(made.fd), "gpu0.ring", &fixture->problem);
    assert_true(file->damaged && reads_back(file, kept, 64) && !reads_back(file, cut, 64));
    ring_close(file);
    free_ring(&made);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_section_is_refreshed_and_archived_with_its_part),
        FIXTURE_TEST(a_section_out_of_bounds_is_absent),
        FIXTURE_TEST(a_newer_format_or_layout_is_refused_by_name),
        FIXTURE_TEST(every_view_has_an_object_until_it_is_overwritten),
        FIXTURE_TEST(a_copy_keeps_the_objects_on_both_sides_of_a_gap),
        FIXTURE_TEST(a_read_that_races_with_the_owner_is_whole_or_refused),
        FIXTURE_TEST(the_file_grows_only_with_use_and_never_past_its_limit),
        FIXTURE_TEST(a_file_that_is_cut_inside_its_area_is_damaged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
