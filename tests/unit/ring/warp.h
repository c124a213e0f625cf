/* Runs the lanes of a warp on CPU threads, one at a time, so that a test can act between any two of their stores. */
#ifndef DEVLOG_TESTS_WARP_H
#define DEVLOG_TESTS_WARP_H

#include <devlog/detail/layout.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct warp {
    struct devlog_control *control;
    uint32_t lanes;
    uint32_t index; /* In its block. */
    uint32_t slot;
    uint32_t block[3];
    uint32_t block_size[3];
    uint64_t grid_id;
    void (*after_store)(void *user); /* It may run other warps, as may the next. Either may be NULL. */
    void (*in_nap)(void *user);
    void *user;
};

/* Calls `body` in every lane, and returns how many of them stopped their kernel. */
unsigned warp_run(const struct warp *warp, void (*body)(uint32_t lane, void *argument), void *argument);

/* The writers' clock. A nap moves it on, and takes no real time. */
extern uint64_t warp_clock_ns;

/* ---- For the port. ---- */

const struct warp *warp_current(void);
uint32_t warp_lane(void);
void warp_stop(void);

/* Waits for every lane of `lanes`, and stores the value that each brought. */
void warp_exchange(uint32_t lanes, uint32_t value, uint32_t values[32]);

/* Waits until every lane has arrived here, is waiting elsewhere or has ended, and returns those that are here. */
uint32_t warp_converge(void);

#ifdef __cplusplus
}
#endif

#endif
