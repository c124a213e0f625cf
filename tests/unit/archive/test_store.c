/* A ring's file inside the user's process: its descriptor, its signals, its pages and its overflow. */
#include "fixture.h"
#include "ring/area.h"
#include "ring/store.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_PAGE_BYTES 65536U

static unsigned fallocate_calls;

/* This takes the place of libc's. It acts as tmpfs does under a fast timer: the call never finishes while the timer's
 * signal can arrive. Every other call is interrupted anyway, as by a debugger. */
int posix_fallocate(int fd, off_t offset, off_t bytes) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert_in_range(++fallocate_calls, 1, 1000);
    if (!sigismember(&blocked, SIGPROF) || fallocate_calls % 2 == 1)
        return EINTR;
    assert_int_equal(offset % LARGEST_PAGE_BYTES, 0);
    assert_int_equal(bytes % LARGEST_PAGE_BYTES, 0);
    return offset + bytes <= lseek(fd, 0, SEEK_END) || ftruncate(fd, offset + bytes) == 0 ? 0 : errno;
}

/* Makes a ring at the fixture's path. */
static void make_ring(struct fixture *fixture, struct store *store) {
    const struct store_plan plan = {.folder = fixture->folder, .data_bytes = RING_MIN_BYTES, .warp_slots = 3};
    const int folder_fd = open(fixture->folder, O_RDONLY | O_DIRECTORY);
    assert_true(store_create(store, &plan, folder_fd, "host.ring", &fixture->problem));
    store_publish(store, folder_fd);
    close(folder_fd);
    (void)snprintf(fixture->path, sizeof fixture->path, "%s/host.ring", fixture->folder);
}

static struct ring *open_ring(struct fixture *fixture) {
    struct ring *file = ring_open(open(fixture->path, O_RDONLY), "host.ring", &fixture->problem);
    assert_non_null(file);
    return file;
}

static void memory_is_reserved_in_whole_pages_whatever_signals_arrive(void **state) {
    struct store store;
    make_ring(*state, &store);
    assert_int_not_equal(store_heap_add(&store, "name", 5), 0);
    assert_int_not_equal(store_area_add(&store, "name", 5), 0);
    assert_true(store_open_overflow(&store));
    assert_int_equal(store.ring->geometry.heap_offset % LARGEST_PAGE_BYTES, 0);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert_false(sigismember(&blocked, SIGPROF));
    store_discard(&store, -1);
}

static void a_file_that_takes_the_rings_descriptor_is_left_alone(void **state) {
    struct fixture *fixture = *state;
    struct store store;
    make_ring(fixture, &store);
    const int taken = fixture_take_descriptor(fixture->path);
    const uint32_t name = store_heap_add(&store, "name", 5);
    struct ring *file = open_ring(fixture);
    assert_string_equal(ring_heap_text(file, name), "name");
    assert_true(ring_file_alive(file->fd));
    store_let_go(&store);
    assert_false(ring_file_alive(file->fd));
    assert_empty_and_close(taken);
    ring_close(file);
    store_discard(&store, -1);
}

static void the_overflow_is_absent_until_opened_and_then_in_every_view(void **state) {
    struct fixture *fixture = *state;
    struct store store;
    make_ring(fixture, &store);
    struct ring *file = open_ring(fixture), *copy = ring_blank(file->header, "a copy", &fixture->problem);
    const size_t at = RING_OVERFLOW_BYTES - 8;
    ring_refresh_range(file, file->geometry.overflow_offset + at, 8);
    assert_true(ring_overflow(store.ring) == NULL && ring_overflow(file) == NULL && !file->damaged);

    assert_true(store_open_overflow(&store));
    memcpy(ring_overflow(store.ring) + at, "a site.", 8);
    ring_refresh_range(file, file->geometry.overflow_offset + at, 8);
    ring_copy(copy, file, RING_EVERYTHING);
    (void)snprintf(fixture->path, sizeof fixture->path, "%s/run.dlog", fixture->folder);
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    assert_true(archive_save_tables(writer, store.ring, RING_EVERYTHING, &fixture->problem));
    assert_true(archive_close(writer, true, &fixture->problem));
    assert_true(fixture_open(fixture));
    const struct ring *views[] = {file, copy, fixture->process.rings[0]};
    for (size_t i = 0; i < 3; ++i)
        assert_string_equal((const char *)ring_overflow(views[i]) + at, "a site.");
    ring_close(copy);
    ring_close(file);
    store_discard(&store, -1);
}

static void a_retired_ring_keeps_only_what_writers_store_to(void **state) {
    struct store store;
    make_ring(*state, &store);
    assert_int_not_equal(store_area_add(&store, "name", 5), 0);
    store_retire(&store);
    store.ring->data[RING_MIN_BYTES] = 1;
    assert_int_equal(store_heap_add(&store, "name", 5), 0);
    assert_int_equal(store_area_add(&store, "name", 5), 0);
    assert_int_equal(msync(store.ring->area, 1, MS_ASYNC), -1);
    assert_int_equal(errno, ENOMEM);
    store_discard(&store, -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(memory_is_reserved_in_whole_pages_whatever_signals_arrive),
        FIXTURE_TEST(a_file_that_takes_the_rings_descriptor_is_left_alone),
        FIXTURE_TEST(the_overflow_is_absent_until_opened_and_then_in_every_view),
        FIXTURE_TEST(a_retired_ring_keeps_only_what_writers_store_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
