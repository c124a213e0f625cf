/* What each test starts with: two empty rings, seeded dice, and a folder to write in. */
#ifndef DEVLOG_TESTS_SUPPORT_FIXTURE_H
#define DEVLOG_TESTS_SUPPORT_FIXTURE_H

#include "archive/reader.h"
#include "archive/writer.h"
#include "sample.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct fixture {
    struct ring *host;
    struct ring *gpu;
    struct dice dice;
    struct pool *pool;
    struct buffer text;
    struct problem problem;
    char folder[64];
    char path[96]; /* The path of run.dlog, in the folder. */

    struct entry *log; /* The entries that fixture_make_log made. */
    size_t log_count;
    struct process process; /* The rings that fixture_open's reader has built. */
    struct archive_reader *reader;
};

int fixture_set_up(void **state);
int fixture_tear_down(void **state);
#define FIXTURE_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)

/* Fills `log` with random entries and losses of both rings. Each ring's seqs have no gaps. */
void fixture_make_log(struct fixture *fixture, size_t count);

/* Returns what `text` holds, and empties it for the next addition. */
const char *fixture_take_text(struct fixture *fixture);

/* Replaces the file at `path` with these bytes. */
void fixture_store(struct fixture *fixture, const void *bytes, size_t size);

/* Replaces the contents of `bytes` with the file at `path`. */
void fixture_load(struct fixture *fixture, struct buffer *bytes);

/* Opens `path` as an archive, after closing the last one. Returns false if it is refused. */
bool fixture_open(struct fixture *fixture);

/* Returns the next event that isn't ARCHIVE_TABLES. */
enum archive_event fixture_next(struct fixture *fixture, const struct entry **entry);

/* Does what a daemon may: puts an empty file of its own on the descriptor that this process has for `path`. Returns
 * that descriptor, for assert_empty_and_close to check. */
int fixture_take_descriptor(const char *path);
void assert_empty_and_close(int fd);

void assert_same_entry(const struct entry *got, const struct entry *expected);

#define assert_contains(text, part)                                                                                    \
    do {                                                                                                               \
        const char *whole = (text);                                                                                    \
        if (strstr(whole, part) == NULL)                                                                               \
            fail_msg("no \"%s\" in \"%s\"", part, whole);                                                              \
    } while (0)

#endif
