/* Tells from the code around a hung warp what it is waiting for. Nothing is told on an unknown architecture. */
#ifndef DEVLOG_INSPECT_WAITS_H
#define DEVLOG_INSPECT_WAITS_H

#include "inspect/program.h"

/* The first two are addresses of instructions, or 0. */
struct wait {
    uint64_t barrier;   /* The block's barrier, if a warp that it holds would stop here. */
    uint64_t poll;      /* If this is in a short loop that only polls: its load or atomic, or else its branch. */
    bool awaits_result; /* The instruction waits for an earlier one's result, so a warp that runs can stand here too. */
};

/* `pc` is the next instruction that the warp would run. */
struct wait wait_at(struct program *program, uint32_t sm, uint64_t pc);

/* Whether lanes at `pc` are waiting for others of their warp. */
bool waits_to_converge(struct program *program, uint32_t sm, uint64_t pc);

#endif
