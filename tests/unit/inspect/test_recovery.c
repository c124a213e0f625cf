/* Redoing an instruction gives what the GPU itself computed. */
#include "sample_dumps.h"

#include "inspect/arithmetic.h"
#include "inspect/recovery.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

/* Returns how many of a lane's registers could be redone. */
static size_t check_lane(const struct recovery *recovery) {
    const struct past now = {.at = code_index(recovery->flow->code, recovery->lane->pc),
                             .known = {PREDICATE_TRUE, false}};
    size_t redone = 0;
    for (uint32_t number = 0; number < REGISTER_COUNT; number++) {
        uint32_t again = 0;
        uint32_t saved = 0;
        if (!recover_by_redoing(recovery, &now, number, &again) || !recover_register(recovery, &now, number, &saved))
            continue;
        if (again != saved)
            fail_msg("register %u at instruction %u is %#x, but was redone as %#x", number, now.at, saved, again);
        redone++;
    }
    return redone;
}

static size_t check_sample(const char *name) {
    struct sample_dump sample;
    struct core_dump dump;
    struct problem problem;
    size_t redone = 0;
    print_message("%s\n", name);
    sample_dump_open(&sample, name);
    assert_true(core_dump_open(&dump, (struct bytes){sample.bytes, sample.size}, 0, &problem));
    struct program *program = program_open(&dump);
    for (size_t i = 0; i < ITEM_COUNT(struct dump_warp, dump.warps); i++) {
        const struct dump_warp *warp = &ITEMS(const struct dump_warp, dump.warps)[i];
        struct dump_lane lanes[WARP_LANES];
        core_dump_lanes(&dump, warp, lanes);
        for (unsigned lane = 1; lane < WARP_LANES; lane += 6) {
            struct flow flow;
            if (!has_lane(warp->live_lanes, lane))
                continue;
            assert_true(flow_open(&flow, program, program_code(program, lanes[lane].pc, 90), lanes[lane].pc));
            redone += check_lane(&(struct recovery){&flow, core_dump_grid(&dump, warp), warp, &lanes[lane],
                                                    warp->active_lanes == warp->live_lanes});
            flow_close(&flow);
        }
    }
    program_close(program);
    core_dump_close(&dump);
    sample_dump_close(&sample);
    return redone;
}

static void every_register_that_can_be_redone_matches_the_dump(void **state) {
    static const char *const names[] = {"load",       "store",      "guarded", "several",    "window",
                                        "structure",  "misaligned", "shared",  "local",      "trap",
                                        "plane",      "divergent",  "loop",    "store_loop", "wide",
                                        "copy_async", "recursion",  "barrier", "one_lane"};
    size_t redone = 0;
    (void)state;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        redone += check_sample(names[i]);
    assert_in_range(redone, 1000, SIZE_MAX);
}

static uint64_t run(struct arithmetic arithmetic, uint64_t a, uint64_t b, uint64_t c, bool *carry) {
    return arithmetic_run(&arithmetic, (uint64_t[]){a, b, c}, (bool[]){*carry, false}, carry);
}

/* Compilers split 64-bit arithmetic into these pairs, whose carries the sample dumps rarely set. */
static void pairs_of_instructions_make_64_bit_results(void **state) {
    static const uint64_t values[] = {0, 1, 0x7fffffff, 0x80000000, 0xffffffff, 0x7f12fffffff0, UINT64_MAX - 4};
    const size_t count = sizeof values / sizeof *values;
    (void)state;
    for (size_t i = 0; i < count * count; i++) {
        const uint64_t x = values[i / count];
        const uint64_t y = values[i % count];
        bool carry = false;
        struct arithmetic step = {.operation = OPERATION_ADD, .words = 1, .operands[1].negated = true};
        uint64_t low = run(step, (uint32_t)x, (uint32_t)y, 0, &carry);
        step.extended = true;
        assert_int_equal(run(step, x >> 32, y >> 32, 0, &carry) << 32 | low, x - y);

        carry = false;
        step = (struct arithmetic){.operation = OPERATION_SHIFT_ADD, .words = 1, .detail = 3};
        low = run(step, (uint32_t)x, (uint32_t)y, 0, &carry);
        step.high = step.extended = step.sign_extends = true;
        assert_int_equal(run(step, (uint32_t)x, y >> 32, 0, &carry) << 32 | low, (uint64_t)(int32_t)x * 8 + y);

        step = (struct arithmetic){
            .operation = OPERATION_SHIFT, .words = 1, .detail = 64, .right = true, .is_signed = true};
        low = run(step, (uint32_t)x, 35, x >> 32, &carry);
        step.high = true;
        assert_int_equal(run(step, (uint32_t)x, 35, x >> 32, &carry) << 32 | low, x >> 63 != 0 ? ~(~x >> 35) : x >> 35);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_register_that_can_be_redone_matches_the_dump),
        cmocka_unit_test(pairs_of_instructions_make_64_bit_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
