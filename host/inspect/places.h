/* Traces an instruction to the user's source, through inlined calls and real ones. */
#ifndef DEVLOG_INSPECT_PLACES_H
#define DEVLOG_INSPECT_PLACES_H

#include "inspect/program.h"

#define PLACE_MAX_FRAMES 12U

/* A place whose strings are still in the dump. It is cheap to find, so that every warp can have one. */
struct place {
    uint64_t offset;
    size_t count;
    struct {
        struct source_line source;
        const char *symbol;
    } frames[PLACE_MAX_FRAMES];
};

/* Finds the place of the instruction at `address`. The lane, which may be NULL, gives the calls that led there. It
 * fails if no module holds the address. */
bool place_find(struct place *place, struct program *program, uint32_t sm, uint64_t address,
                const struct dump_lane *lane);

/* Returns a number that is the same for places at the same lines, or at the same offset where there are no lines. */
uint64_t place_key(const struct place *place);

/* Copies a place into an inspection. It demangles names, and reads the source file. */
void place_keep(struct inspected_place *kept, const struct place *place, struct program *program,
                struct inspection *inspection);

/* Returns a function's name as its author wrote it, kept in the inspection. */
const char *place_keep_name(struct inspection *inspection, const char *symbol, size_t most_bytes);

/* Whether a path is that of one of CUDA's, Triton's or devlog's own files. */
bool path_is_library(const char *path);

#endif
