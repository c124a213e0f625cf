/* A body's checksum against its definition, one word at a time. */
#include "ring/checksum.h"
#include "ring/entry.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define SEED 64U
#define MOST_WORDS 14U

static uint32_t by_definition(uint32_t fixed_words, uint32_t words, uint32_t count, const uint32_t *body) {
    uint32_t sum = 0;
    for (uint32_t rank = 0; rank < count; ++rank) {
        uint32_t check = devlog_lane_seed(rank);
        for (uint32_t word = 0; word < words; ++word)
            check = devlog_mix(check, body[entry_word_offset(fixed_words, count, rank, word) / sizeof *body]);
        sum += check;
    }
    return sum;
}

static void every_shape_of_body_has_the_defined_checksum(void **state) {
    (void)state;
    unsigned seed = SEED;
    printf("seed %u\n", seed);
    uint32_t body[32 * MOST_WORDS];
    for (size_t i = 0; i < sizeof body / sizeof *body; ++i)
        body[i] = (uint32_t)rand_r(&seed) * 3U;
    for (uint32_t count = 1; count <= 32; ++count) {
        for (uint32_t words = 0; words <= MOST_WORDS; ++words) {
            for (uint32_t fixed = 0; fixed <= words; ++fixed)
                assert_int_equal(checksum_body(fixed, count, (const uint8_t *)body, words * count * 4),
                                 by_definition(fixed, words, count, body));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_shape_of_body_has_the_defined_checksum)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
