/* Statements with arrays, structs, counts and spans, compiled against the tests' port. Each is a body for warp_run. */
#ifndef DEVLOG_TESTS_COMPOSITES_H
#define DEVLOG_TESTS_COMPOSITES_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void log_arrays(uint32_t lane, void *unused);
void log_structs(uint32_t lane, void *unused);
void log_rare_numbers(uint32_t lane, void *unused);
void log_sequences(uint32_t lane, void *unused);
void log_lookalikes(uint32_t lane, void *unused); /* It logs types that look like arrays, and are something else. */
void log_tiles(uint32_t lane, void *unused);
void log_not_finite(uint32_t lane, void *verdicts); /* It stores whether each of its checks passed, in a bit mask. */

/* Logs the lane, 20 numbers from the lane on, a string, and two spans of `count` numbers from `first` + the lane on. */
struct long_record {
    const uint32_t *first;
    uint32_t count;
    bool fails; /* The statement is a failed expectation. */
};
void log_long_record(uint32_t lane, void *long_record);

/* These add 1 to `*evaluations` for each record's arguments that they evaluate. The period is 5. */
void log_once(uint32_t lane, void *evaluations);
void log_every_fifth(uint32_t lane, void *evaluations);

/* Runs a span of 3000 ns, whose last 1000 ns are an inner span. */
void log_spans(uint32_t lane, void *unused);

uint32_t remainder_as_a_counter_does(uint64_t number, uint32_t period);

#ifdef __cplusplus
}
#endif

#endif
