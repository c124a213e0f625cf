/* The paths through one section of code, and what may have been written along them. Instructions go by their index. */
#ifndef DEVLOG_INSPECT_FLOW_H
#define DEVLOG_INSPECT_FLOW_H

#include "inspect/program.h"

struct flow {
    struct program *program;
    const struct code *code;
    uint32_t count;
    uint32_t entry; /* The start of the function that holds the instruction in question. */
    struct flow_node *nodes;
    uint32_t *stack;
    uint32_t search; /* The number of the latest search, which marks the nodes that it has seen. */
};

/* What a lane may have done after it ran some instruction. */
struct run_on {
    bool repeats; /* It may have run that instruction again. */
    bool exits;
    bool leaves; /* It may have called a function, or returned from this one. */
};

/* Fails for an unknown architecture, for code that jumps to computed addresses or is huge, and if memory runs out.
 * `address` is that of the instruction in question. Close the flow even after a failure. */
bool flow_open(struct flow *flow, struct program *program, const struct code *code, uint64_t address);
void flow_close(struct flow *flow);

/* Follows every path on from instruction `at`, for the three functions after this one. A path ends at an instruction
 * that waits for one of `scoreboards`. */
struct run_on flow_follow(struct flow *flow, uint32_t at, uint32_t scoreboards);

/* Whether a lane that ran `at` can now be at `pc`. */
bool flow_can_follow(const struct flow *flow, uint32_t pc);

/* Whether a lane at `pc` must have run `at`. */
bool flow_must_follow(const struct flow *flow, uint32_t pc);

/* Adds what a lane now at `pc` may have written since it last began `at`. */
void flow_add_writes_since(struct flow *flow, uint32_t at, uint32_t pc, struct register_set *written);

/* Finds the instruction that last wrote a register before `*at`, and moves `*at` there. It adds what may have been
 * written from there on, by that instruction too. It fails unless every path gives the same instruction. */
bool flow_find_writer(struct flow *flow, uint32_t number, uint32_t *at, struct register_set *written);

static inline struct instruction flow_instruction(const struct flow *flow, uint32_t index) {
    return instruction_at(flow->code->text, index, flow->code->sm);
}

#endif
