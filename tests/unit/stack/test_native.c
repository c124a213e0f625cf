/* Native stacks, which are recognised and not unwound once they have been seen. This file is always optimised. */
#include "probe.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define APART __attribute__((noinline)) static

static _Thread_local const char *volatile taken;

/* The functions of the last stack that are in this file and before the test's own, with a space after each. */
static const char *callers(void) {
    static _Thread_local char names[1024];
    size_t length = 0;
    for (const char *line = taken; *line != '\0' && strncmp(line, "a_", 2) != 0; line = strchr(line, '\n') + 1)
        length += (size_t)snprintf(names + length, sizeof names - length, "%.*s ", (int)strcspn(line, "|"), line);
    names[length] = '\0';
    return names;
}

static void need_lines(void) {
#ifndef LIBBACKTRACE_HEADER
    skip();
#endif
}

enum { INLINED_LINE = __LINE__ + 2 };
static inline __attribute__((always_inline)) void inlined(void) {
    taken = probe_stack();
}

APART void leaf(void) {
    inlined();
}

static void a_frame_has_its_file_and_line_through_an_inlined_call(void **state) {
    (void)state;
    need_lines();
    leaf();
    char expected[1024];
    (void)snprintf(expected, sizeof expected, "inlined|%s|%d|native\nleaf|%s|%d|native\n", __FILE__, INLINED_LINE,
                   __FILE__, INLINED_LINE + 4);
    assert_memory_equal(taken, expected, strlen(expected));
}

static _Thread_local volatile unsigned turns;
APART void left(unsigned path, unsigned depth);
APART void right(unsigned path, unsigned depth);

static inline __attribute__((always_inline)) void go_on(unsigned path, unsigned depth) { // NOLINT(misc-no-recursion)
    if (depth == 0)
        taken = probe_stack();
    else
        (path % 2 == 0 ? left : right)(path / 2, depth - 1);
}

APART void left(unsigned path, unsigned depth) { // NOLINT(misc-no-recursion)
    go_on(path, depth);
    turns += 1;
}

APART void right(unsigned path, unsigned depth) { // NOLINT(misc-no-recursion)
    go_on(path, depth);
    turns += 2;
}

/* Returns NULL if every path was named rightly, both when it was new and when it was known. */
static void *a_walk_of_every_path(void *unused) {
    (void)unused;
    for (unsigned round = 0; round < 2 * 64; ++round) {
        left(round % 64, 6);
        char expected[256];
        size_t length = 0;
        for (unsigned turn = 7; turn-- > 0;)
            length += (size_t)snprintf(expected + length, sizeof expected - length, "go_on %s ",
                                       (round % 64 * 2 >> turn & 1) != 0 ? "right" : "left");
        if (strcmp(callers(), expected) != 0)
            return "wrong";
    }
    return NULL;
}

static void a_path_is_told_from_others_of_the_same_depth_on_several_threads_at_once(void **state) {
    (void)state;
    need_lines();
    pthread_t threads[3];
    for (unsigned i = 0; i < 3; ++i)
        assert_int_equal(pthread_create(&threads[i], NULL, a_walk_of_every_path, NULL), 0);
    for (unsigned i = 0; i < 3; ++i) {
        void *outcome;
        pthread_join(threads[i], &outcome);
        assert_null(outcome);
    }
}

APART void varying(size_t bytes) {
    volatile char room[bytes];
    room[0] = 0;
    leaf();
    turns += (unsigned)room[0];
}

APART void first(size_t bytes) {
    varying(bytes);
    turns += 1;
}

APART void second(size_t bytes) {
    varying(bytes);
    turns += 2;
}

static void a_frame_that_varies_or_is_huge_hides_no_caller(void **state) {
    (void)state;
    need_lines();
    for (size_t round = 0; round < 40; ++round) {
        const size_t bytes = round % 10 == 9 ? 2U << 20 : 16 + round % 10 * 16;
        first(bytes);
        assert_string_equal(callers(), "inlined leaf varying first ");
        second(bytes);
        assert_string_equal(callers(), "inlined leaf varying second ");
    }
}

/* It comes last, since it uses up the process's stacks. */
static void a_process_with_too_many_stacks_keeps_the_old_ones_and_gives_no_new_ones(void **state) {
    (void)state;
    for (volatile unsigned round = 0; round < 2; ++round) {
        leaf();
        assert_string_not_equal(taken, "");
        for (unsigned path = 0; round == 0 && taken[0] != '\0' && path < 1U << 16; ++path)
            left(path, 16);
        assert_true(round == 1 || taken[0] == '\0');
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_has_its_file_and_line_through_an_inlined_call),
        cmocka_unit_test(a_path_is_told_from_others_of_the_same_depth_on_several_threads_at_once),
        cmocka_unit_test(a_frame_that_varies_or_is_huge_hides_no_caller),
        cmocka_unit_test(a_process_with_too_many_stacks_keeps_the_old_ones_and_gives_no_new_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
