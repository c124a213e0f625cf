/* The steps of inspect_dump. Each adds to an inspection whose `grids` are still in the dump's order. */
#ifndef DEVLOG_INSPECT_STEPS_H
#define DEVLOG_INSPECT_STEPS_H

#include "inspect/inspect.h"
#include "inspect/program.h"

/* Fills in `inspection->fault`, if the dump shows one. It returns the GPU that faulted, or NULL. */
const struct dump_device *find_fault(struct inspection *inspection, struct program *program,
                                     const struct inspect_hints *hints);

/* Fills in `inspection->positions`. It fails only if memory runs out. */
bool find_positions(struct inspection *inspection, struct program *program);

/* Adds to a trap or a failed assert the barrier at which the rest of its block was waiting, if there is one. */
void find_held_warps(struct inspection *inspection, struct program *program);

/* Returns how many of a grid's blocks can be shown never to have begun. `grid` is an index in the dump's grids. */
uint64_t count_unbegun_blocks(const struct core_dump *dump, uint32_t grid);

#endif
