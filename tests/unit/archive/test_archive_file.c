/* An archive's file: who may write it, whether someone is, and what happens when it can't grow. */
#include "archive/format.h"
#include "fixture.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void an_old_file_is_replaced_and_made_private(void **state) {
    struct fixture *fixture = *state;
    struct stat file;
    fixture_store(fixture, (char[1000]){0}, 1000);
    assert_int_equal(chmod(fixture->path, 0644), 0);
    assert_true(archive_close(archive_create(fixture->path, NULL, &fixture->problem), true, &fixture->problem));
    assert_int_equal(stat(fixture->path, &file), 0);
    assert_int_equal(file.st_mode & 0777, 0600);
    assert_in_range(file.st_size, 1, 100);
}

static void a_link_is_refused_and_its_target_kept(void **state) {
    struct fixture *fixture = *state;
    char other[sizeof fixture->path + 8];
    (void)snprintf(other, sizeof other, "%s.link", fixture->path);
    fixture_store(fixture, "precious", 8);
    for (int hard = 0; hard < 2; ++hard) {
        assert_int_equal((hard ? link : symlink)(fixture->path, other), 0);
        assert_null(archive_create(other, NULL, &fixture->problem));
        assert_contains(fixture->problem.text, "run.dlog.link: it is a link");
        fixture_load(fixture, &fixture->text);
        assert_string_equal(fixture_take_text(fixture), "precious");
        assert_int_equal(unlink(other), 0);
    }
}

static void a_live_archive_can_be_followed_and_not_replaced(void **state) {
    struct fixture *fixture = *state;
    const struct entry *entry;
    fixture_make_log(fixture, 5);
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    assert_true(fixture_open(fixture));
    for (size_t i = 0; i < fixture->log_count; ++i) {
        assert_true(archive_add(writer, &fixture->log[i], 1, &fixture->problem));
        assert_true(archive_pending_bytes(writer) > 0);
        assert_int_equal(archive_next(fixture->reader, &entry), ARCHIVE_CUT);
        assert_true(archive_is_live(fixture->reader));
        assert_false(archive_damage(fixture->reader, &fixture->problem));
        assert_null(archive_create(fixture->path, NULL, &fixture->problem));
        assert_contains(fixture->problem.text, "a live process is writing it");
        assert_true(archive_commit(writer, &fixture->problem));
        assert_int_equal(archive_next(fixture->reader, &entry), ARCHIVE_ENTRY);
        assert_same_entry(entry, &fixture->log[i]);
    }
    assert_true(archive_close(writer, false, &fixture->problem));
    assert_false(archive_is_live(fixture->reader));
    assert_int_equal(archive_next(fixture->reader, &entry), ARCHIVE_END);
    assert_false(archive_process_ended(fixture->reader));
}

static void a_size_limit_is_reported_and_what_was_written_stays(void **state) {
    struct fixture *fixture = *state;
    struct rlimit before;
    fixture_make_log(fixture, 10000);
    struct archive_writer *writer = archive_create(fixture->path, fixture->pool, &fixture->problem);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){500000, before.rlim_max}), 0);
    const bool added = archive_add(writer, fixture->log, fixture->log_count, &fixture->problem);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    assert_false(added);
    assert_contains(fixture->problem.text, "run.dlog: File too large; raise the limit");
    assert_false(archive_close(writer, true, &fixture->problem));

    const struct entry *entry;
    size_t count = 0;
    assert_true(fixture_open(fixture));
    while (fixture_next(fixture, &entry) == ARCHIVE_ENTRY)
        assert_same_entry(entry, &fixture->log[count++]);
    assert_in_range(count, 100, fixture->log_count - 1);
    assert_true(archive_damage(fixture->reader, &fixture->problem));
}

static void the_writer_stops_at_as_many_rings_as_a_reader_takes(void **state) {
    struct fixture *fixture = *state;
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    for (uint32_t i = 0; i <= ARCHIVE_MAX_RINGS; ++i) {
        fixture->gpu->identity.ring_start_ns = i;
        assert_int_equal(archive_save_tables(writer, fixture->gpu, RING_HEADER, &fixture->problem),
                         i < ARCHIVE_MAX_RINGS);
    }
    assert_false(archive_close(writer, true, &fixture->problem));
    assert_contains(fixture->problem.text, "as many rings as an archive can");
    const struct entry *entry;
    assert_true(fixture_open(fixture));
    assert_int_equal(fixture_next(fixture, &entry), ARCHIVE_CUT);
    assert_int_equal(fixture->process.ring_count, ARCHIVE_MAX_RINGS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(an_old_file_is_replaced_and_made_private),
        FIXTURE_TEST(a_link_is_refused_and_its_target_kept),
        FIXTURE_TEST(a_live_archive_can_be_followed_and_not_replaced),
        FIXTURE_TEST(a_size_limit_is_reported_and_what_was_written_stays),
        FIXTURE_TEST(the_writer_stops_at_as_many_rings_as_a_reader_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
