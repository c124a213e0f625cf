/* A made-up process with one GPU, whose tables a test fills in before it reads the report. */
#ifndef DEVLOG_TESTS_REPORT_SCENE_H
#define DEVLOG_TESTS_REPORT_SCENE_H

#include "base/clock.h"
#include "report/report.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define SCENE_JOURNAL_SLOTS 64U

/* Times are in milliseconds from the scene's start. The process is last alive, and the report is read, at this time. */
#define SCENE_END_MS 10000

struct scene {
    struct process process;
    struct ring *host;
    struct ring *gpu;
    struct ring_state *exit;  /* The host ring's state, which says how the process ended. */
    struct ring_state *state; /* The GPU ring's state. */
    struct report *report;
    struct buffer output;
    uint32_t next_slot;
    uint32_t kept_units;
    uint64_t seq;
};

/* These are fixtures for cmocka. A new scene is a killed process, pid 4121, with empty rings. */
int scene_set_up(void **state);
int scene_tear_down(void **state);
#define SCENE_TEST(name) cmocka_unit_test_setup_teardown(name, scene_set_up, scene_tear_down)

int64_t scene_time(int64_t ms);

/* Makes the process exit, with its rings settled unless the GPU has an error. */
void scene_exit(struct scene *scene, int status);
void scene_fault(struct scene *scene, uint32_t code);

/* Appends bytes to the GPU ring's heap, and returns their offset. */
uint32_t scene_heap(struct scene *scene, const void *bytes, size_t size);

/* Queues a <<<1024, 256>>> launch at time 1000, on stream 7 + `track`. */
struct ring_launch *scene_launch(struct scene *scene, const char *name, uint32_t track);
void scene_finish(struct scene *scene, struct ring_launch *launch, int64_t ms);

/* Adds a statement of src/scatter.cu with one int, or a bar. A failure's expression is "i < n". */
const struct site *scene_site(struct scene *scene, enum devlog_site_kind kind, const char *function, uint32_t line,
                              const char *format);
void scene_tally(struct scene *scene, const struct site *site, uint64_t tally, uint64_t total);

/* Feeds a record of block 77, thread 5, from the grid whose id is the launch's number. */
void scene_feed(struct scene *scene, const struct site *site, uint64_t launch, int64_t ms, const uint32_t *words);
void scene_gap(struct scene *scene, uint64_t count);

/* Keeps the failures of threads 0 to 3 of block 77 in grid 9, whose values are 100 to 103, at time 4000. */
void scene_fail(struct scene *scene, const struct site *site, uint32_t launch, uint64_t count);

struct scene_warp {
    uint32_t grid, block, index, value;
    bool inside;
    int64_t ms;
};
void scene_mark(struct scene *scene, const struct site *site, struct scene_warp warp);

/* The same for a warp inside two marks. The outer one has `outer_value`. */
void scene_nest(struct scene *scene, const struct site *outer, uint32_t outer_value, const struct site *inner,
                struct scene_warp warp);

/* These render the report. The text is valid until the next of them is called. */
const char *scene_text(struct scene *scene);
const char *scene_json(struct scene *scene);
const char *scene_snapshot(struct scene *scene, int64_t ms, unsigned width, unsigned height);

size_t count_lines(const char *text);

void check_text(const char *text, const char *part, bool wanted, const char *file, int line);
#define assert_says(text, part) check_text(text, part, true, __FILE__, __LINE__)
#define assert_omits(text, part) check_text(text, part, false, __FILE__, __LINE__)

#endif
