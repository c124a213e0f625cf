/* Random kernels, run in random orders of warps and lanes. A diff must say what a plain reading of its rules says. */
#include "fixture.h"
#include "staged.h"

#include <stdio.h>

#define LAUNCHES 3U
#define WARPS 4U /* Two blocks of two warps. */
#define LANES 5U
#define THREADS (LAUNCHES * WARPS * LANES)
#define STATEMENTS 3U
#define MOST_STEPS 10U
#define ROUNDS 40U

struct thread_log {
    uint32_t count;
    struct {
        uint32_t statement;
        uint32_t value;
    } steps[MOST_STEPS];
};

struct program {
    struct thread_log threads[THREADS]; /* In order of launch, block, warp and lane. */
};

/* The first thread of each launch runs every statement, so that every statement is in both runs. */
static void make_program(struct program *program, struct dice *dice) {
    const bool diverges = dice_below(dice, 2) == 0;
    for (uint32_t t = 0; t < THREADS; t++) {
        struct thread_log *log = &program->threads[t];
        const bool whole = !diverges || t % (WARPS * LANES) == 0;
        log->count = whole ? 6 : dice_below(dice, 8);
        for (uint32_t i = 0; i < log->count; i++) {
            log->steps[i].statement = whole ? i % STATEMENTS : dice_below(dice, STATEMENTS);
            log->steps[i].value = dice_below(dice, 200);
        }
    }
}

static void change_program(struct program *program, struct dice *dice) {
    struct thread_log *log = &program->threads[1 + dice_below(dice, THREADS - 1)];
    const uint32_t way = log->count == 0 ? 2 : dice_below(dice, 3), at = dice_below(dice, log->count + (way == 2));
    if (way == 0) {
        log->steps[at].value++;
    } else if (way == 1) {
        memmove(&log->steps[at], &log->steps[at + 1], (--log->count - at) * sizeof *log->steps);
    } else if (log->count < MOST_STEPS) {
        memmove(&log->steps[at + 1], &log->steps[at], (log->count++ - at) * sizeof *log->steps);
        log->steps[at].statement = dice_below(dice, STATEMENTS);
    }
}

/* Each record has its value as a number, and as two strings whose lengths vary, so that lanes' strings need padding. */
static void add_entry(struct staged *run, const struct site *site, uint32_t warp, uint32_t lanes,
                      const uint32_t *values) {
    const uint32_t count = (uint32_t)__builtin_popcount(lanes);
    uint32_t body[LANES * 9] = {0};
    for (uint32_t rank = 0; rank < count; rank++)
        body[entry_word_offset(site->word_count, count, rank, 0) / 4] = values[rank];
    for (uint32_t string = 1, column = site->word_count; string <= site->string_count; string++) {
        for (uint32_t rank = 0; rank < count; rank++) {
            const uint32_t length = values[rank] * string % 12;
            body[entry_word_offset(site->word_count, count, rank, string) / 4] = length;
            for (uint32_t word = 0; word < (length + 3) / 4; word++)
                body[entry_word_offset(site->word_count, count, rank, column + word) / 4] =
                    0x61616161U + word + values[rank] % 20;
        }
        column += entry_string_columns(site, count, (const uint8_t *)body, string);
    }
    staged_add(run, site, (struct warp_at){warp / WARPS + 1, warp % WARPS / 2, warp % 2, lanes, 0}, body);
}

struct schedule {
    bool unnumbered;
    uint32_t line_shift;
    uint32_t loss_odds; /* One entry in this many is lost, and so is the last. 0 means none. */
};

static void run_program(const struct program *program, const char *path, struct schedule how, struct dice *dice) {
    static const char *const formats[STATEMENTS] = {"twin %u", "twin %u", "text %u %s %s"};
    struct staged run = staged_begin(path);
    run.unnumbered = how.unnumbered;
    run.grid_offset = dice_below(dice, 100);
    const struct site *sites[STATEMENTS];
    for (uint32_t i = 0; i < STATEMENTS; i++)
        sites[i] = sample_site(
            run.gpu, (struct statement){.format = formats[i],
                                        .line = 10 + i + how.line_shift,
                                        .types = {TYPE(U32, 1), i == 2 ? TYPE(STRING, 1) : 0, TYPE(STRING, 1)}});
    uint32_t done[THREADS] = {0}, left = 0;
    for (uint32_t t = 0; t < THREADS; t++)
        left += program->threads[t].count;
    /* Launches on one stream follow one another. */
    for (uint32_t launch = 0; launch < LAUNCHES; launch++) {
        staged_launch(&run, "kernel()");
        uint32_t later = 0;
        for (uint32_t t = (launch + 1) * WARPS * LANES; t < THREADS; t++)
            later += program->threads[t].count;
        while (left > later) {
            const uint32_t warp = launch * WARPS + dice_below(dice, WARPS), statement = dice_below(dice, STATEMENTS);
            const uint32_t willing = dice_below(dice, 4) == 0 ? dice_below(dice, 1U << LANES) : UINT32_MAX;
            uint32_t lanes = 0, values[LANES], count = 0;
            for (uint32_t lane = 0, t = warp * LANES; lane < LANES; lane++, t++) {
                const struct thread_log *log = &program->threads[t];
                if ((willing >> lane & 1) != 0 && done[t] < log->count && log->steps[done[t]].statement == statement) {
                    lanes |= 1U << lane;
                    values[count++] = log->steps[done[t]++].value;
                }
            }
            left -= count;
            if (count > 0 && how.loss_odds != 0 && (left == 0 || dice_below(dice, how.loss_odds) == 0))
                staged_lose(&run, run.gpu, count);
            else if (count > 0)
                add_entry(&run, sites[statement], warp, lanes, values);
        }
    }
    staged_end(&run);
}

/* The step at which a thread logs that occurrence of a statement, or -1. */
static int find_step(const struct thread_log *log, uint32_t statement, uint32_t occurrence) {
    for (uint32_t i = 0; i < log->count; i++)
        if (log->steps[i].statement == statement && occurrence-- == 0)
            return (int)i;
    return -1;
}

struct expectation {
    uint64_t matches[MATCH_KINDS];
    uint64_t first; /* Its decimal digits are the launch, step and statement, two for the thread, and the occurrence. */
};

static uint64_t position(uint64_t thread, uint64_t step, uint64_t statement, uint64_t occurrence) {
    return (((thread / (WARPS * LANES) * 10 + step) * 10 + statement) * 100 + thread % (WARPS * LANES)) * 10 +
           occurrence;
}

static struct expectation expect(const struct program *a, const struct program *b) {
    struct expectation expected = {.first = UINT64_MAX};
    for (uint32_t t = 0; t < THREADS; t++) {
        for (uint32_t i = 0; i < STATEMENTS * MOST_STEPS; i++) {
            const uint32_t statement = i % STATEMENTS, occurrence = i / STATEMENTS;
            const int x = find_step(&a->threads[t], statement, occurrence),
                      y = find_step(&b->threads[t], statement, occurrence);
            if (x < 0 && y < 0)
                continue;
            const enum match match = y < 0                                                          ? MATCH_ONLY_IN_A
                                     : x < 0                                                        ? MATCH_ONLY_IN_B
                                     : a->threads[t].steps[x].value == b->threads[t].steps[y].value ? MATCH_SAME
                                                                                                    : MATCH_DIFFERENT;
            const uint64_t at = position(t, (uint64_t)(x > y ? x : y), statement, occurrence);
            expected.matches[match]++;
            expected.first = match != MATCH_SAME && at < expected.first ? at : expected.first;
        }
    }
    return expected;
}

static const struct diff *compare(struct fixture *fixture, struct compared *compared,
                                  const struct program programs[SIDES], uint32_t loss_odds) {
    struct dice *dice = &fixture->dice;
    const size_t lossy_side = dice_below(dice, SIDES);
    for (size_t side = 0; side < SIDES; side++) {
        char path[128];
        (void)snprintf(path, sizeof path, "%s/%zu.dlog", fixture->folder, side);
        const struct schedule how = {dice_below(dice, 4) == 0, dice_below(dice, 3), side == lossy_side ? loss_odds : 0};
        run_program(&programs[side], path, how, dice);
        compared_add(compared, side, path);
    }
    compared->scratch.memory_bytes = dice_below(dice, 3) == 0 ? 1024 : 0;
    return compared_run(compared, (struct diff_options){.pool = fixture->pool});
}

static void the_counts_and_the_first_difference_are_the_same_in_any_order_of_warps(void **state) {
    struct fixture *fixture = *state;
    static struct program programs[SIDES];
    for (uint32_t round = 0; round < ROUNDS; round++) {
        make_program(&programs[SIDE_A], &fixture->dice);
        programs[SIDE_B] = programs[SIDE_A];
        for (uint32_t changes = round % 5 * (round % 5); changes > 0; changes--)
            change_program(&programs[dice_below(&fixture->dice, SIDES)], &fixture->dice);
        const struct expectation expected = expect(&programs[SIDE_A], &programs[SIDE_B]);
        struct compared compared = {0};
        const struct diff *diff = compare(fixture, &compared, programs, 0);
        assert_memory_equal(diff->matches, expected.matches, sizeof expected.matches);
        assert_int_equal(diff_verdict(diff), expected.first == UINT64_MAX ? DIFF_AGREE : DIFF_DIFFER);
        const struct difference *first = diff_first(diff);
        if (first != NULL) {
            const struct entry *entry = &first->entries[difference_side(first)];
            const uint64_t warp = first->at[AT_LAUNCH] / 2 * WARPS + entry->block[0] * 2 + entry->warp;
            assert_int_equal(position(warp * LANES + first->lane, first->at[AT_STEP] >> STEP_SHIFT,
                                      first->at[AT_STATEMENT], first->at[AT_OCCURRENCE]),
                             expected.first);
        }
        compared_close(&compared);
    }
}

static void equal_runs_that_lost_records_neither_agree_nor_differ(void **state) {
    struct fixture *fixture = *state;
    static struct program programs[SIDES];
    for (uint32_t round = 0; round < ROUNDS; round++) {
        make_program(&programs[SIDE_A], &fixture->dice);
        programs[SIDE_B] = programs[SIDE_A];
        struct compared compared = {0};
        assert_int_equal(diff_verdict(compare(fixture, &compared, programs, 2 + round * round / 8)), DIFF_UNSURE);
        assert_contains(compared_text(&compared), "can't be sure");
        compared_close(&compared);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_counts_and_the_first_difference_are_the_same_in_any_order_of_warps),
        FIXTURE_TEST(equal_runs_that_lost_records_neither_agree_nor_differ)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
