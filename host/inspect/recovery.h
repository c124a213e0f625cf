/* Recovers the value that a register had at some instruction, from a lane that has run on since.
 *
 * A register that nothing can have written since is read from the dump. Any other is computed again by the instruction
 * that wrote it, if only one can have, from operands that are recovered in the same way. */
#ifndef DEVLOG_INSPECT_RECOVERY_H
#define DEVLOG_INSPECT_RECOVERY_H

#include "inspect/flow.h"

#define RECOVERY_MAX_ORIGINS 4U

/* A lane as the dump has it. */
struct recovery {
    struct flow *flow;
    const struct dump_grid *grid;
    const struct dump_warp *warp;
    const struct dump_lane *lane;
    bool converged; /* All lanes of the warp are at one place, so none has changed the uniform registers elsewhere. */
};

/* A moment in that lane's past. */
struct past {
    uint32_t at;                 /* It was about to run this instruction. */
    struct register_set written; /* These registers may have changed since. */
    struct predicate known;      /* This may be taken to have held. */
};

/* Fails where the value can't be proved. A predicate gives 0 or 1. */
bool recover_register(const struct recovery *recovery, const struct past *past, uint32_t number, uint32_t *value);
bool recover_predicate(const struct recovery *recovery, const struct past *past, struct predicate predicate,
                       bool *holds);

/* As recover_register, but it always computes the value again. Where both succeed, they must agree. */
bool recover_by_redoing(const struct recovery *recovery, const struct past *past, uint32_t number, uint32_t *value);

/* Lists the offsets of words in the kernel's arguments that were added into a register, and returns how many. */
size_t recover_origins(const struct recovery *recovery, uint32_t at, uint32_t number,
                       uint32_t origins[RECOVERY_MAX_ORIGINS]);

#endif
