/* Writes the archive that a run on a GPU would leave, with whatever launches, warps and losses a test needs, and
 * compares such archives. Any failure aborts. */
#ifndef DEVLOG_TESTS_COMPARE_STAGED_H
#define DEVLOG_TESTS_COMPARE_STAGED_H

#include "archive/writer.h"
#include "compare/diff_state.h"
#include "sample.h"

struct staged {
    struct ring *host;
    struct ring *gpu;
    struct archive_writer *writer;
    uint64_t seqs[2]; /* The host's, and the GPU's. */
    int64_t now_ns;
    uint32_t heap_bytes;
    uint64_t grid_offset; /* A launch's grid id is its number and this. */
    bool unnumbered;      /* Records get no launch number, as in a program with no journal. */
};

/* Set anything else, such as the rings' identities, before the first entry. */
struct staged staged_begin(const char *path);
void staged_end(struct staged *run);

/* Journals a launch on the one stream, and returns its number. */
uint64_t staged_launch(struct staged *run, const char *kernel);

/* Who logs an entry. Launch 0 stands for host code, where `block` is the thread's id. No lanes means lane 0. */
struct warp_at {
    uint64_t launch;
    uint32_t block;
    uint32_t warp;
    uint32_t lanes;
    uint32_t node;
};

/* Adds an entry, whose site must belong to its ring. */
void staged_add(struct staged *run, const struct site *site, struct warp_at at, const void *body);
void staged_lose(struct staged *run, struct ring *ring, uint64_t records);

/* Two runs, and their diff. */
struct compared {
    struct merge merges[SIDES];
    struct scratch scratch;
    struct diff *diff;
    struct buffer text;
};

void compared_add(struct compared *compared, size_t side, const char *path);

/* Compares what was added. Zeros in `options` and in the scratch stand for the usual settings. */
const struct diff *compared_run(struct compared *compared, struct diff_options options);
const char *compared_text(struct compared *compared);

/* Frees everything, and leaves it ready for use again. */
void compared_close(struct compared *compared);

#endif
