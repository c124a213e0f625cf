/* An archive's file: who may write it, when it is synced or replaced, and what happens when it can't be written. */
#include "archive/format.h"
#include "fixture.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    unsigned folders;
    off_t file_bytes; /* The size of the last file, when it was synced. */
    int error;        /* If this is set, syncing fails with it. */
} synced;

/* This takes the place of libc's, since nothing short of a power cut shows whether a file was synced. */
int fsync(int fd) {
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    synced.folders += S_ISDIR(status.st_mode);
    synced.file_bytes = S_ISDIR(status.st_mode) ? synced.file_bytes : status.st_size;
    errno = synced.error;
    return synced.error != 0 ? -1 : 0;
}

/* Reads the archive afresh, and returns the event after the first `count` entries of the fixture's log. */
static enum archive_event event_after(struct fixture *fixture, size_t count) {
    const struct entry *entry;
    assert_true(fixture_open(fixture));
    for (size_t i = 0; i < count; ++i) {
        assert_int_equal(fixture_next(fixture, &entry), ARCHIVE_ENTRY);
        assert_same_entry(entry, &fixture->log[i]);
    }
    return fixture_next(fixture, &entry);
}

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
    const uint64_t unwritten = archive_pending_records(writer);
    assert_false(archive_close(writer, true, &fixture->problem));

    const struct entry *entry;
    size_t count = 0;
    assert_true(fixture_open(fixture));
    while (fixture_next(fixture, &entry) == ARCHIVE_ENTRY)
        assert_same_entry(entry, &fixture->log[count++]);
    assert_in_range(count, 100, fixture->log_count - 1);
    uint64_t rest = 0;
    for (; count < fixture->log_count; ++count)
        rest += fixture->log[count].site != NULL ? fixture->log[count].count : 0;
    assert_int_equal(unwritten, rest);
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

static bool keep_other_pids(const struct ring_identity *old, void *pid) {
    return old == NULL || old->pid != *(const int32_t *)pid;
}

static void an_old_archive_is_replaced_only_if_its_identity_allows(void **state) {
    struct fixture *fixture = *state;
    int32_t pid = 1;
    fixture_make_log(fixture, 3);
    struct archive_writer *writer =
        archive_create_unless(fixture->path, NULL, keep_other_pids, &pid, &fixture->problem);
    assert_true(archive_add(writer, fixture->log, 3, &fixture->problem));
    assert_null(archive_create_unless(fixture->path, NULL, keep_other_pids, &pid, &fixture->problem));
    assert_int_equal(errno, EEXIST);
    assert_true(archive_close(writer, true, &fixture->problem));
    assert_null(archive_create_unless(fixture->path, NULL, keep_other_pids, &pid, &fixture->problem));
    assert_int_equal(errno, EEXIST);
    assert_int_equal(event_after(fixture, 3), ARCHIVE_END);

    pid = fixture->host->identity.pid;
    writer = archive_create_unless(fixture->path, NULL, keep_other_pids, &pid, &fixture->problem);
    assert_true(archive_close(writer, true, &fixture->problem));
    assert_int_equal(event_after(fixture, 0), ARCHIVE_END);
    assert_null(archive_create_unless("/nowhere/run.dlog", NULL, keep_other_pids, &pid, &fixture->problem));
    assert_int_not_equal(errno, EEXIST);
}

static void the_whole_file_and_its_folder_are_synced(void **state) {
    struct fixture *fixture = *state;
    fixture_make_log(fixture, 3);
    for (int way = 0; way < 3; ++way) {
        memset(&synced, 0, sizeof synced);
        struct archive_writer *writer =
            (way == 2 ? archive_create_draft : archive_create)(fixture->path, NULL, &fixture->problem);
        assert_true(archive_add(writer, fixture->log, 3, &fixture->problem));
        assert_true(way == 0 ? archive_sync(writer, &fixture->problem)
                             : archive_close(writer, true, &fixture->problem));
        assert_int_equal(event_after(fixture, 3), way == 0 ? ARCHIVE_CUT : ARCHIVE_END);
        fixture_load(fixture, &fixture->text);
        assert_int_equal(synced.file_bytes, fixture->text.size);
        assert_int_equal(synced.folders, 1);
        assert_true(way != 0 || archive_close(writer, true, &fixture->problem));
    }
}

static void a_draft_that_cannot_be_synced_leaves_only_the_old_file(void **state) {
    struct fixture *fixture = *state;
    fixture_store(fixture, "precious", 8);
    struct archive_writer *writer = archive_create_draft(fixture->path, NULL, &fixture->problem);
    synced.error = EIO;
    const bool closed = archive_close(writer, true, &fixture->problem);
    synced.error = 0;
    assert_false(closed);
    assert_contains(fixture->problem.text, "run.dlog: Input/output error");
    fixture_load(fixture, &fixture->text);
    assert_string_equal(fixture_take_text(fixture), "precious");
    glob_t files;
    buffer_printf(&fixture->text, "%s/*", fixture->folder);
    assert_int_equal(glob(fixture_take_text(fixture), 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, 1);
    globfree(&files);
}

static void a_sealed_archive_is_whole_and_can_go_on(void **state) {
    struct fixture *fixture = *state;
    fixture_make_log(fixture, 3);
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    for (size_t i = 0; i < 3; ++i) {
        assert_true(archive_add(writer, &fixture->log[i], 1, &fixture->problem));
        assert_true(archive_commit(writer, &fixture->problem));
        assert_int_equal(event_after(fixture, i + 1), ARCHIVE_CUT);
        assert_true(archive_seal(writer, false, &fixture->problem));
        assert_int_equal(event_after(fixture, i + 1), ARCHIVE_END);
    }
    assert_true(archive_close(writer, true, &fixture->problem));
    assert_int_equal(event_after(fixture, 3), ARCHIVE_END);
    assert_true(archive_process_ended(fixture->reader));
    assert_false(archive_damage(fixture->reader, &fixture->problem));
}

static void a_file_that_takes_the_archives_descriptor_is_left_alone(void **state) {
    struct fixture *fixture = *state;
    fixture_make_log(fixture, 3);
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    const int taken = fixture_take_descriptor(fixture->path);
    assert_true(archive_add(writer, fixture->log, 3, &fixture->problem));
    assert_true(archive_close(writer, true, &fixture->problem));
    assert_empty_and_close(taken);
    assert_int_equal(event_after(fixture, 3), ARCHIVE_END);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(an_old_file_is_replaced_and_made_private),
        FIXTURE_TEST(a_link_is_refused_and_its_target_kept),
        FIXTURE_TEST(a_live_archive_can_be_followed_and_not_replaced),
        FIXTURE_TEST(a_size_limit_is_reported_and_what_was_written_stays),
        FIXTURE_TEST(an_old_archive_is_replaced_only_if_its_identity_allows),
        FIXTURE_TEST(the_whole_file_and_its_folder_are_synced),
        FIXTURE_TEST(a_draft_that_cannot_be_synced_leaves_only_the_old_file),
        FIXTURE_TEST(a_sealed_archive_is_whole_and_can_go_on),
        FIXTURE_TEST(a_file_that_takes_the_archives_descriptor_is_left_alone),
        FIXTURE_TEST(the_writer_stops_at_as_many_rings_as_a_reader_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
