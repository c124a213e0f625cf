/* What each test starts with: two empty rings, seeded dice, and a folder to write in. */
#ifndef DEVLOG_TESTS_RENDER_FIXTURE_H
#define DEVLOG_TESTS_RENDER_FIXTURE_H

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
    char path[96]; /* In the folder. */

    struct entry *log; /* What fixture_make_log made. */
    size_t log_count;
    struct process process; /* What fixture_open reads into. */
    struct archive_reader *reader;
};

int fixture_set_up(void **state);
int fixture_tear_down(void **state);
#define FIXTURE_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)

/* Any entries and losses, of both rings, each ring's with seqs that follow on. */
void fixture_make_log(struct fixture *fixture, size_t count);

/* The text so far. The next addition starts afresh. */
const char *fixture_take_text(struct fixture *fixture);

/* Replace the file at `path`, and `bytes` with the file. */
void fixture_store(struct fixture *fixture, const void *bytes, size_t size);
void fixture_load(struct fixture *fixture, struct buffer *bytes);

/* Opens `path` as an archive, in place of the last. False if it is refused. */
bool fixture_open(struct fixture *fixture);

/* The next event that isn't ARCHIVE_TABLES. */
enum archive_event fixture_next(struct fixture *fixture, const struct entry **entry);

void assert_same_entry(const struct entry *got, const struct entry *expected);

#define assert_contains(text, part)                                                                                    \
    do {                                                                                                               \
        const char *whole = (text);                                                                                    \
        if (strstr(whole, part) == NULL)                                                                               \
            fail_msg("no \"%s\" in \"%s\"", part, whole);                                                              \
    } while (0)

#endif
