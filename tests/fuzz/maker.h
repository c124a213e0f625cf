/* Makes the ring files of a few processes, as a fuzzer's bytes direct: with checksums that hold, then scribbled on. */
#ifndef DEVLOG_TESTS_FUZZ_MAKER_H
#define DEVLOG_TESTS_FUZZ_MAKER_H

#include "check.h"

#define MAKER_MOST_FILES 5U
#define MAKER_ARCHIVE "fuzz.dlog" /* Every ring names this file as its archive. */

/* The low four bits of a byte choose a step. The steps below MAKER_HONEST_STEPS spoil nothing, unless the ring fills.
 */
#define MAKER_HONEST_STEPS 12U
#define MAKER_NEXT_RING_STEP 15U

struct path {
    char text[96];
};

/* Returns the path of that name in a private folder on tmpfs, which is removed at exit. */
struct path maker_path(const char *name);

struct made {
    size_t process_count;
    struct path folders[MAKER_MOST_FILES];
    size_t file_count;
    struct path files[MAKER_MOST_FILES];
    int fds[MAKER_MOST_FILES]; /* These hold the rings' locks, so the processes are alive until made_kill. */
    bool spoiled;              /* A file has been damaged on purpose, so the next two counts don't hold. */
    uint64_t stored;           /* How many records a reader must find. */
    uint64_t lost;             /* How many records a reader must count as lost. */
};

/* Takes steps until the dice run out, and writes the files. The processes' pids count from `pid`. */
void made_begin(struct made *made, struct dice *dice, int32_t pid);
void made_kill(struct made *made);
void made_remove(struct made *made);

/* Stores a number of 1 to 8 bytes somewhere in these bytes. Small numbers are likely, as most fields are counts. */
void maker_scribble(struct dice *dice, void *bytes, size_t size);

#endif
