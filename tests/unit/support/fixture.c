/* What each test starts with: two empty rings, seeded dice, and a folder to write in. */
#include "fixture.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SEED 20240229U

int fixture_set_up(void **state) {
    struct fixture *fixture = malloc(sizeof *fixture);
    assert_non_null(fixture);
    *fixture = (struct fixture){.host = sample_ring(-1),
                                .gpu = sample_ring(0),
                                .dice = {.seed = SEED},
                                .pool = pool_create(),
                                .folder = "/tmp/devlog-test-XXXXXX"};
    print_message("seed %u\n", SEED);
    assert_non_null(mkdtemp(fixture->folder));
    (void)snprintf(fixture->path, sizeof fixture->path, "%s/run.dlog", fixture->folder);
    process_init(&fixture->process, fixture->path);
    setenv("TZ", "EAST-2", 1);
    tzset();
    *state = fixture;
    return 0;
}

static int remove_one(const char *path, const struct stat *file, int kind, struct FTW *place) {
    (void)file, (void)kind, (void)place;
    return remove(path);
}

int fixture_tear_down(void **state) {
    struct fixture *fixture = *state;
    const int result = nftw(fixture->folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    for (size_t i = 0; i < fixture->log_count; ++i)
        free((void *)fixture->log[i].body);
    free(fixture->log);
    archive_reader_close(fixture->reader);
    process_close(&fixture->process);
    ring_close(fixture->host);
    ring_close(fixture->gpu);
    pool_destroy(fixture->pool);
    buffer_free(&fixture->text);
    free(fixture);
    return result;
}

void fixture_make_log(struct fixture *fixture, size_t count) {
    enum { SITES = 12 };
    struct ring *const rings[] = {fixture->host, fixture->gpu};
    const struct site *sites[2][SITES] = {{NULL}};
    uint64_t seqs[2] = {0};
    for (size_t i = 2; i < SITES * 2; ++i)
        sites[i % 2][i / 2] = sample_any_site(rings[i % 2], &fixture->dice, DEVLOG_SITE_LOG, NULL);
    fixture->log = calloc(count, sizeof *fixture->log);
    assert_non_null(fixture->log);
    for (; fixture->log_count < count; ++fixture->log_count) {
        uint32_t body[DEVLOG_MAX_ENTRY_BYTES / 4];
        const size_t ring = fixture->log_count < 2 ? fixture->log_count : dice_below(&fixture->dice, 2);
        struct entry *entry = &fixture->log[fixture->log_count];
        *entry = sample_any_entry(rings[ring], sites[ring][dice_below(&fixture->dice, SITES)], &fixture->dice, body);
        entry->seq = seqs[ring];
        seqs[ring] += entry->count;
        if (entry->site != NULL) {
            void *copy = malloc(entry->body_bytes + 1);
            assert_non_null(copy);
            entry->body = memcpy(copy, body, entry->body_bytes);
        }
    }
}

const char *fixture_take_text(struct fixture *fixture) {
    const char *text = buffer_text(&fixture->text);
    assert_false(fixture->text.failed);
    fixture->text.size = 0;
    return text;
}

void fixture_store(struct fixture *fixture, const void *bytes, size_t size) {
    unlink(fixture->path);
    const int fd = open(fixture->path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(fd, bytes, size), size);
    close(fd);
}

void fixture_load(struct fixture *fixture, struct buffer *bytes) {
    struct stat file;
    assert_int_equal(stat(fixture->path, &file), 0);
    const int fd = open(fixture->path, O_RDONLY);
    const size_t size = (size_t)file.st_size;
    bytes->size = 0;
    assert_int_equal(pread(fd, buffer_reserve(bytes, size), size, 0), size);
    bytes->size = size;
    close(fd);
}

bool fixture_open(struct fixture *fixture) {
    archive_reader_close(fixture->reader);
    process_close(&fixture->process);
    fixture->reader = archive_open(open(fixture->path, O_RDONLY), "run.dlog", &fixture->process, &fixture->problem);
    return fixture->reader != NULL;
}

enum archive_event fixture_next(struct fixture *fixture, const struct entry **entry) {
    enum archive_event event;
    while ((event = archive_next(fixture->reader, entry)) == ARCHIVE_TABLES)
        continue;
    return event;
}

int fixture_take_descriptor(const char *path) {
    struct stat wanted, found;
    assert_int_equal(stat(path, &wanted), 0);
    int fd = 0;
    while (fstat(fd, &found) != 0 || found.st_dev != wanted.st_dev || found.st_ino != wanted.st_ino)
        assert_in_range(++fd, 0, 1023);
    const int own = memfd_create("the program's own file", 0);
    assert_int_equal(dup2(own, fd), fd);
    close(own);
    return fd;
}

void assert_empty_and_close(int fd) {
    assert_int_equal(lseek(fd, 0, SEEK_END), 0);
    assert_int_equal(close(fd), 0);
}

void assert_same_entry(const struct entry *got, const struct entry *expected) {
#define SAME(member) assert_int_equal(got->member, expected->member)
    SAME(ring->identity.device);
    SAME(seq);
    SAME(count);
    SAME(time_ns);
    SAME(exact);
    assert_int_equal(got->site == NULL, expected->site == NULL);
    if (got->site == NULL || expected->site == NULL)
        return;
    SAME(site->number);
    SAME(lanes);
    SAME(shown);
    SAME(warp);
    SAME(graph);
    SAME(node);
    SAME(replay);
    SAME(launch);
    SAME(grid_id);
    SAME(body_bytes);
    assert_string_equal(got->site->format, expected->site->format);
    assert_memory_equal(got->block, expected->block, sizeof got->block);
    assert_memory_equal(got->block_size, expected->block_size, sizeof got->block_size);
    assert_memory_equal(got->body, expected->body, got->body_bytes);
}
