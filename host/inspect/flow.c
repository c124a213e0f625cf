/* Builds the graph of a function's branches, and searches it forwards and backwards. */
#include "inspect/flow.h"

#include <stdlib.h>

#define MAX_INSTRUCTIONS (1U << 18)
#define STEPS_PER_NODE 40U
#define NONE UINT32_MAX

struct flow_node {
    uint32_t target;
    uint32_t first_source; /* The branches to this node form a list. */
    uint32_t next_source;
    uint32_t seen;
    uint8_t control;
    bool falls_through;
    bool reached;  /* A lane can get here after the instruction in question, */
    bool passed;   /* and on beyond. */
    bool bypasses; /* A lane can get here without running the instruction in question. */
};

/* A depth-first search, in which no node is pushed twice. */
struct search {
    struct flow *flow;
    uint32_t depth;
};

bool flow_open(struct flow *flow, struct program *program, const struct code *code, uint64_t address) {
    const size_t count = code->text.size / INSTRUCTION_BYTES;
    *flow = (struct flow){.program = program, .code = code, .count = (uint32_t)count};
    if (!instruction_set_is_known(code->sm) || count > MAX_INSTRUCTIONS || code_index(code, address) >= count ||
        !program_spend(program, count * STEPS_PER_NODE * 4))
        return false;
    flow->entry = code_index(code, program_function(program, code, address).address);
    flow->nodes = malloc(count * sizeof *flow->nodes);
    flow->stack = malloc(count * sizeof *flow->stack);
    if (flow->nodes == NULL || flow->stack == NULL || flow->entry >= count)
        return false;
    for (uint32_t i = 0; i < count; i++)
        flow->nodes[i] = (struct flow_node){.target = NONE, .first_source = NONE};
    for (uint32_t i = 0; i < count; i++) {
        const struct instruction instruction = flow_instruction(flow, i);
        const struct transfer transfer = instruction_transfer(&instruction);
        const uint64_t target = (uint64_t)(i + 1 + transfer.distance / INSTRUCTION_BYTES);
        struct flow_node *node = &flow->nodes[i];
        node->control = (uint8_t)transfer.control;
        node->falls_through = (transfer.control == CONTROL_NEXT || transfer.conditional) && i + 1 < count;
        if (transfer.control == CONTROL_INDIRECT || (transfer.control == CONTROL_BRANCH && target >= count))
            return false;
        if (transfer.has_target && target < count) {
            node->target = (uint32_t)target;
            node->next_source = flow->nodes[target].first_source;
            flow->nodes[target].first_source = i;
        }
    }
    return true;
}

void flow_close(struct flow *flow) {
    free(flow->nodes);
    free(flow->stack);
}

static struct search begin_search(struct flow *flow) {
    flow->search++;
    return (struct search){flow, 0};
}

static void push(struct search *search, uint32_t index) {
    struct flow *flow = search->flow;
    if (index != NONE && flow->nodes[index].seen != flow->search) {
        flow->nodes[index].seen = flow->search;
        flow->stack[search->depth++] = index;
    }
}

static uint32_t pop(struct search *search) {
    return search->depth > 0 ? search->flow->stack[--search->depth] : NONE;
}

static void push_successors(struct search *search, uint32_t index) {
    const struct flow_node *node = &search->flow->nodes[index];
    push(search, node->falls_through ? index + 1 : NONE);
    push(search, node->target);
}

/* Returns whether there are any. */
static bool push_predecessors(struct search *search, uint32_t index) {
    const struct flow_node *nodes = search->flow->nodes;
    const bool follows = index > 0 && nodes[index - 1].falls_through;
    push(search, follows ? index - 1 : NONE);
    for (uint32_t source = nodes[index].first_source; source != NONE; source = nodes[source].next_source)
        push(search, source);
    return follows || nodes[index].first_source != NONE;
}

struct run_on flow_follow(struct flow *flow, uint32_t at, uint32_t scoreboards) {
    for (uint32_t i = 0; i < flow->count; i++)
        flow->nodes[i].reached = flow->nodes[i].passed = flow->nodes[i].bypasses = false;
    struct search search = begin_search(flow);
    push(&search, flow->entry);
    for (uint32_t index; (index = pop(&search)) != NONE;) {
        flow->nodes[index].bypasses = true;
        if (index != at)
            push_successors(&search, index);
    }

    struct run_on run_on = {0};
    search = begin_search(flow);
    push_successors(&search, at);
    for (uint32_t index; (index = pop(&search)) != NONE;) {
        struct flow_node *node = &flow->nodes[index];
        const struct instruction instruction = flow_instruction(flow, index);
        node->reached = true;
        if ((instruction_waits(&instruction) & scoreboards) != 0)
            continue;
        run_on.repeats |= index == at;
        run_on.exits |= node->control == CONTROL_EXIT;
        run_on.leaves |= node->control == CONTROL_CALL || node->control == CONTROL_RETURN;
        node->passed = index != at;
        push_successors(&search, index);
    }
    run_on.repeats |= run_on.leaves;
    run_on.exits |= run_on.leaves;
    return run_on;
}

bool flow_can_follow(const struct flow *flow, uint32_t pc) {
    return pc < flow->count && flow->nodes[pc].reached;
}

bool flow_must_follow(const struct flow *flow, uint32_t pc) {
    return flow_can_follow(flow, pc) && !flow->nodes[pc].bypasses;
}

void flow_add_writes_since(struct flow *flow, uint32_t at, uint32_t pc, struct register_set *written) {
    struct search search = begin_search(flow);
    (void)push_predecessors(&search, pc);
    for (uint32_t index; (index = pop(&search)) != NONE;) {
        if (!program_spend(flow->program, STEPS_PER_NODE)) {
            memset(written, 0xff, sizeof *written);
            return;
        }
        const struct instruction instruction = flow_instruction(flow, index);
        if (index == at || flow->nodes[index].passed)
            instruction_add_writes(written, &instruction);
        if (flow->nodes[index].passed)
            (void)push_predecessors(&search, index);
    }
}

bool flow_find_writer(struct flow *flow, uint32_t number, uint32_t *at, struct register_set *written) {
    struct search search = begin_search(flow);
    uint32_t writer = NONE;
    if (*at == flow->entry || !push_predecessors(&search, *at))
        return false;
    for (uint32_t index; (index = pop(&search)) != NONE;) {
        const struct instruction instruction = flow_instruction(flow, index);
        struct register_set own = {0};
        instruction_add_writes(&own, &instruction);
        register_set_join(written, &own);
        if (!program_spend(flow->program, STEPS_PER_NODE))
            return false;
        if (register_set_has(&own, number)) {
            if (writer != NONE)
                return false;
            writer = index;
        } else if (index == flow->entry || !push_predecessors(&search, index)) {
            return false;
        }
    }
    *at = writer;
    return writer != NONE;
}
