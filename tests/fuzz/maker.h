/* Makes the ring files of a few processes, as a fuzzer's bytes direct: with checksums that hold, then scribbled on. */
#ifndef DEVLOG_TESTS_FUZZ_MAKER_H
#define DEVLOG_TESTS_FUZZ_MAKER_H

#include "check.h"

#define MAKER_MOST_FILES 5U
#define MAKER_ARCHIVE "fuzz.dlog" /* Every ring names it. */

/* A step is chosen by the low four bits of a byte. Those below the first of these spoil nothing, unless the ring fills.
 */
#define MAKER_HONEST_STEPS 12U
#define MAKER_NEXT_RING_STEP 15U

struct path {
    char text[96];
};

/* In a private folder on tmpfs, which is removed at exit. */
struct path maker_path(const char *name);

struct made {
    size_t process_count;
    struct path folders[MAKER_MOST_FILES];
    size_t file_count;
    struct path files[MAKER_MOST_FILES];
    int fds[MAKER_MOST_FILES]; /* While one is open, its process is alive. */
    bool spoiled;              /* Otherwise a reader must find */
    uint64_t stored;           /* these records, */
    uint64_t lost;             /* and count these. */
};

/* Uses up the dice. The processes' pids are from `pid` on, and they are alive. */
void made_begin(struct made *made, struct dice *dice, int32_t pid);
void made_kill(struct made *made);
void made_remove(struct made *made);

/* Stores a number of 1 to 8 bytes somewhere in these. Small numbers are likely, as most fields are counts. */
void maker_scribble(struct dice *dice, void *bytes, size_t size);

#endif
