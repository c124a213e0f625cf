/* Every launch reaches a reader once, through an archive or from a followed ring, or else is counted as missing. */
#include "fixture.h"
#include "reader/launch_stream.h"
#include "reader/source.h"
#include "ring/store.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOST_LAUNCHES 200000U

/* A live ring with a journal, and what a launch stream has given of it. */
struct run {
    struct fixture *fixture;
    struct store store;
    char ring_path[128];
    uint32_t flags; /* The flags of every launch. */
    uint64_t lag;   /* A launch finishes once this many more have been made. */
    struct launch_stream stream;
    uint64_t finished;
    bool given[MOST_LAUNCHES + 1];
};

static void take_launch(const struct ring *ring, const struct launch *launch, void *user) {
    struct run *run = user;
    (void)ring;
    assert_in_range(launch->number, 1, MOST_LAUNCHES);
    assert_false(run->given[launch->number]);
    assert_int_equal(launch->stream, launch->number);
    assert_int_equal(launch->grid[0], launch->number);
    run->given[launch->number] = true;
    run->finished += launch->state == LAUNCH_FINISHED;
}

static void collect(struct process *process, void *user) {
    launch_stream_collect(&((struct run *)user)->stream, process);
}

static struct run *run_begin(struct fixture *fixture, uint32_t journal_slots, uint64_t lag) {
    struct run *run = calloc(1, sizeof *run);
    assert_non_null(run);
    run->fixture = fixture;
    run->lag = lag;
    run->stream = (struct launch_stream){.each = take_launch, .user = run};
    const struct store_plan plan = {
        .folder = fixture->folder, .data_bytes = RING_MIN_BYTES, .has_journal = true, .journal_slots = journal_slots};
    const int folder_fd = open(fixture->folder, O_RDONLY | O_DIRECTORY);
    assert_true(store_create(&run->store, &plan, folder_fd, "gpu0.ring", &fixture->problem));
    store_publish(&run->store, folder_fd);
    close(folder_fd);
    (void)snprintf(run->ring_path, sizeof run->ring_path, "%s/gpu0.ring", fixture->folder);
    return run;
}

static struct ring_launch *slot_of(const struct run *run, uint64_t number) {
    const struct ring *ring = run->store.ring;
    return (struct ring_launch *)(void *)ring_table(ring, ring->geometry.journal_offset) +
           number % ring->geometry.journal_slots;
}

/* Journals one more launch, with its stores in the library's order. Its stream and its grid repeat its number. */
static void launch(struct run *run) {
    struct ring_header *header = run->store.ring->header;
    const uint64_t number = header->state.launch_count + 1;
    struct ring_launch *slot = slot_of(run, number);
    __atomic_store_n(&slot->number, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&slot->previous, number - 1, __ATOMIC_RELEASE);
    __atomic_store_n(&slot->stream, number, __ATOMIC_RELEASE);
    __atomic_store_n(&slot->finished_ns, 0, __ATOMIC_RELEASE);
    __atomic_store_n(&slot->kernel.grid[0], (uint32_t)number, __ATOMIC_RELEASE);
    __atomic_store_n(&slot->flags, run->flags, __ATOMIC_RELEASE);
    __atomic_store_n(&slot->number, number, __ATOMIC_RELEASE);
    __atomic_store_n(&header->state.launch_count, number, __ATOMIC_RELEASE);
    if (number > run->lag) {
        __atomic_store_n(&slot_of(run, number - run->lag)->finished_ns, SAMPLE_TIME_NS, __ATOMIC_RELEASE);
        __atomic_store_n(&header->tracks[0].finished, number - run->lag, __ATOMIC_RELEASE);
    }
}

static struct source *open_source(struct run *run, const char *path) {
    struct source *source = source_open(path, &run->fixture->problem);
    assert_non_null(source);
    source_watch_tables(source, collect, run);
    return source;
}

static void read_to_end(struct run *run, struct source *source) {
    assert_null(source_peek(source));
    assert_true(source_ended(source));
    launch_stream_finish(&run->stream);
    source_close(source);
    assert_int_equal(run->stream.given + run->stream.missing, run->store.ring->header->state.launch_count);
}

static void close_and_read(struct run *run, struct archive_writer *writer) {
    assert_true(archive_save_tables(writer, run->store.ring, RING_EVERYTHING, &run->fixture->problem));
    assert_true(archive_close(writer, true, &run->fixture->problem));
    read_to_end(run, open_source(run, run->fixture->path));
}

static void run_end(struct run *run) {
    store_discard(&run->store, -1);
    free(run);
}

static void an_archive_that_keeps_up_has_every_launch_and_its_end(void **state) {
    struct fixture *fixture = *state;
    struct run *run = run_begin(fixture, 256, 20);
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    for (int i = 0; i < 100; ++i) {
        for (int j = 0; j < 100; ++j)
            launch(run);
        assert_true(archive_keep_up(writer, run->store.ring, &fixture->problem));
    }
    close_and_read(run, writer);
    assert_false(launch_stream_missing(&run->stream, &fixture->problem));
    assert_int_equal(run->finished, 10000 - 20);
    run_end(run);
}

static void launches_that_were_overwritten_unsaved_are_counted(void **state) {
    struct fixture *fixture = *state;
    struct run *run = run_begin(fixture, 4096, 1);
    for (int i = 0; i < 10000; ++i)
        launch(run);
    close_and_read(run, archive_create(fixture->path, NULL, &fixture->problem));
    assert_true(launch_stream_missing(&run->stream, &fixture->problem));
    assert_contains(fixture->problem.text, "5904 of 10000 launches are missing");
    run_end(run);
}

static void a_followed_ring_gives_every_launch(void **state) {
    struct run *run = run_begin(*state, 256, 20);
    struct source *source = open_source(run, run->ring_path);
    source_follow(source);
    for (int i = 0; i < 20; ++i) {
        assert_null(source_peek(source));
        for (int j = 0; j < 100; ++j)
            launch(run);
        source_refresh(source, RING_HEADER);
    }
    store_let_go(&run->store);
    source_refresh(source, RING_HEADER);
    read_to_end(run, source);
    assert_int_equal(run->stream.missing, 0);
    run_end(run);
}

/* Following the chain back from each launch would take billions of steps. */
/* Each save also stores when the launches of the save before it finished, and some of those have been rotated away. */
static void launches_that_are_given_and_those_rotated_away_add_up(void **state) {
    struct fixture *fixture = *state;
    for (uint64_t saves = 20; saves < 28; ++saves) {
        struct run *run = run_begin(fixture, 4096, 0);
        struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
        archive_rotate_within(writer, ARCHIVE_MIN_LIMIT_BYTES);
        for (uint64_t number = 1; number <= saves * 300; ++number) {
            launch(run);
            slot_of(run, number)->finished_ns = 0;
            if (number > 300)
                slot_of(run, number - 300)->finished_ns = (int64_t)(number * number * number * 2654435761U >> 8);
            if (number % 300 == 0)
                assert_true(archive_save_tables(writer, run->store.ring, RING_JOURNAL, &fixture->problem));
        }
        assert_true(archive_close(writer, true, &fixture->problem));
        struct source *source = open_source(run, fixture->path);
        assert_null(source_peek(source));
        launch_stream_finish(&run->stream);
        const uint64_t rotated = source_process(source)->rings[0]->rotated.launches;
        assert_true(rotated > 0);
        assert_int_equal(run->stream.given + rotated, saves * 300);
        source_close(source);
        unlink(run->ring_path);
        run_end(run);
    }
}

static void a_long_chain_of_unfinished_launches_is_read(void **state) {
    struct run *run = run_begin(*state, 131072, UINT64_MAX);
    run->flags = RING_LAUNCH_CHAINED;
    for (int i = 0; i < 131072; ++i)
        launch(run);
    read_to_end(run, open_source(run, run->ring_path));
    assert_int_equal(run->stream.given, 131072);
    run_end(run);
}

/* If this is set, the next read of the slot that this run will use next stops after the slot's number, for a launch. */
static struct run *tearing;

/* This takes the place of libc's. */
ssize_t pread(int fd, void *to, size_t size, off_t offset) {
    ssize_t first = 0;
    if (tearing != NULL) {
        const struct ring_header *header = tearing->store.ring->header;
        const off_t cut =
            (const char *)&slot_of(tearing, header->state.launch_count + 1)->previous - (const char *)header;
        if (offset < cut && cut < offset + (off_t)size) {
            first = syscall(SYS_pread64, fd, to, cut - offset, offset);
            launch(tearing);
            tearing = NULL;
        }
    }
    return first + syscall(SYS_pread64, fd, (char *)to + first, size - (size_t)first, offset + first);
}

static void a_slot_that_is_rewritten_while_its_file_is_read_is_not_given(void **state) {
    struct run *run = run_begin(*state, 64, 1);
    for (int i = 0; i < 100; ++i)
        launch(run);
    tearing = run;
    struct process process;
    process_init(&process, run->ring_path);
    process_add(&process, ring_open(open(run->ring_path, O_RDONLY), "gpu0.ring", &run->fixture->problem));
    assert_null(tearing);
    collect(&process, run);
    launch_stream_finish(&run->stream);
    process_close(&process);
    assert_int_equal(run->stream.given, 63);
    run_end(run);
}

static char *trap_page;

static void launch_and_open_trap(int signal) {
    (void)signal;
    mprotect(trap_page, 1, PROT_READ | PROT_WRITE);
    launch(tearing);
    tearing = NULL;
}

/* A page begins between a slot's number and its grid. The writer's first read there faults, and the slot is rewritten.
 */
static void a_slot_that_is_rewritten_while_the_writer_copies_it_is_not_archived(void **state) {
    struct fixture *fixture = *state;
    const uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
    const uint32_t slots = (uint32_t)page_bytes / 8;
    struct run *run = run_begin(fixture, slots, 1);
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    uint64_t next = slots + 1;
    while ((uintptr_t)slot_of(run, next) / page_bytes == (uintptr_t)slot_of(run, next)->kernel.grid / page_bytes)
        assert_true(++next < slots + slots / 2);
    while (run->store.ring->header->state.launch_count + 1 < next)
        launch(run);
    char *grid = (char *)slot_of(run, next)->kernel.grid;
    trap_page = grid - (uintptr_t)grid % page_bytes;
    tearing = run;
    struct sigaction before;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = launch_and_open_trap}, &before);
    assert_int_equal(mprotect(trap_page, 1, PROT_NONE), 0);
    assert_true(archive_save_tables(writer, run->store.ring, RING_JOURNAL, &fixture->problem));
    sigaction(SIGSEGV, &before, NULL);
    assert_null(tearing);
    close_and_read(run, writer);
    assert_false(run->given[next - slots]);
    assert_true(run->given[next - slots + 1] && run->given[next]);
    run_end(run);
}

static void *launch_many(void *run) {
    for (uint32_t i = 0; i < MOST_LAUNCHES; ++i)
        launch(run);
    return NULL;
}

/* take_launch fails on a slot that mixes two launches. */
static void a_journal_that_is_lapped_while_it_is_read_gives_no_torn_launch(void **state) {
    struct fixture *fixture = *state;
    struct run *run = run_begin(fixture, 64, 1);
    struct archive_writer *writer = archive_create(fixture->path, NULL, &fixture->problem);
    struct source *source = open_source(run, run->ring_path);
    source_follow(source);
    pthread_t launcher;
    assert_int_equal(pthread_create(&launcher, NULL, launch_many, run), 0);
    while (pthread_tryjoin_np(launcher, NULL) != 0) {
        assert_true(archive_keep_up(writer, run->store.ring, &fixture->problem));
        source_refresh(source, RING_HEADER);
    }
    store_let_go(&run->store);
    source_refresh(source, RING_HEADER);
    read_to_end(run, source);

    memset(run->given, 0, sizeof run->given);
    run->stream.given = run->stream.missing = 0;
    close_and_read(run, writer);
    run_end(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(an_archive_that_keeps_up_has_every_launch_and_its_end),
        FIXTURE_TEST(launches_that_were_overwritten_unsaved_are_counted),
        FIXTURE_TEST(a_followed_ring_gives_every_launch),
        FIXTURE_TEST(launches_that_are_given_and_those_rotated_away_add_up),
        FIXTURE_TEST(a_long_chain_of_unfinished_launches_is_read),
        FIXTURE_TEST(a_slot_that_is_rewritten_while_its_file_is_read_is_not_given),
        FIXTURE_TEST(a_slot_that_is_rewritten_while_the_writer_copies_it_is_not_archived),
        FIXTURE_TEST(a_journal_that_is_lapped_while_it_is_read_gives_no_torn_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
