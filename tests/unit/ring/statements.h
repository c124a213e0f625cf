/* Real statements, for warp_run to call. */
#ifndef DEVLOG_TESTS_STATEMENTS_H
#define DEVLOG_TESTS_STATEMENTS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Every shape's first argument is the record's id, from which all its others follow. */
enum shape { SHAPE_THREE_WORDS, SHAPE_SEVEN_WORDS, SHAPE_STRINGS, SHAPE_OVERSIZED, SHAPE_COUNT };
#define SHAPE_MIXED SHAPE_COUNT /* Each lane takes the one that its id picks. */

struct firing {
    unsigned shape;
    uint32_t first_id; /* Each lane adds its own number. */
};
void log_firing(uint32_t lane, void *firing);

/* What libc's printf makes of the same statement. */
void expected_message(unsigned shape, uint32_t id, char *text, size_t size);

/* Logs from a statement that stands on line `*line`, so each line makes another site. */
void log_on_line(uint32_t lane, void *line);

/* Logs 7 and 9, with a value between them whose type is not known today, from a site whose kind is not known either. */
void log_from_a_later_release(uint32_t lane, void *unused);

void log_awkward_names(uint32_t lane, void *unused);

void expect_lane_below(uint32_t lane, void *limit);
void assert_lane_below(uint32_t lane, void *limit);

struct bar_step {
    uint64_t amount;
    uint64_t total;
};
void add_to_bar(uint32_t lane, void *step);

/* Lanes below 16 stay inside "outer 7", and past "inner". The rest leave early. Lane 0 looks at each stage. */
struct mark_tour {
    void (*look)(const char *stage, void *user);
    void *user;
};
void tour_marks(uint32_t lane, void *tour);

#ifdef __cplusplus
}
#endif

#endif
