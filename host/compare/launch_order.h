/* Works out, from two journals, which launch of one ring is which of another, and which launches a loss can't have
 * touched. These are functions of the lists that they are given. */
#ifndef DEVLOG_COMPARE_LAUNCH_ORDER_H
#define DEVLOG_COMPARE_LAUNCH_ORDER_H

#include "compare/groups.h"

struct known_launch {
    uint64_t number;
    uint64_t previous; /* The launch that had to end before this one began, or 0 if none is known. */
    const char *name;  /* The kernel's name, in its ring's heap. */
    uint64_t order;    /* Launches of two rings that have the same order are compared. launches_align sets it. */
    bool logged;       /* It has a record of a statement that both runs logged. */
    bool after_gaps;   /* It has a record that comes after its ring's last gap. */
    bool whole;        /* It began after that gap, so it has lost nothing there. launches_align sets it. */
};

/* A list is a buffer of struct known_launch, in order of number, which this puts it in. */
void launches_sort(struct buffer *list);

/* These return NULL if the list has no such launch. */
struct known_launch *launches_find(const struct buffer *list, uint64_t number);
const struct known_launch *launches_find_order(const struct buffer *list, uint64_t order);

/* The order of a launch where launches are matched by their numbers. */
static inline uint64_t launch_plain_order(uint64_t number) {
    return 2 * number + 1;
}

/* Sets each launch's `order` and `whole`. With `by_kernel`, which needs lists that have every launch, only the launches
 * of kernels that logged in either run are counted, so that any other launch shifts nothing. Otherwise launches are
 * matched by number. Returns false if memory ran out. */
bool launches_align(struct buffer *const lists[SIDES], bool by_kernel);

#endif
