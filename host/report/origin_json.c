/* Writes who made a launch, and with what, as JSON. docs/report.md lists the fields. */
#include "report/origin_views.h"

#include "report/arguments.h"
#include "report/callers.h"
#include "report/json_fields.h"

#define BRIEF_VALUE_BYTES 64U

struct writing {
    struct buffer *out;
    const struct ring *ring;
    bool is_brief;
};

static void add_frame(struct buffer *out, const struct host_frame *frame) {
    open_object(out);
    add_text(out, "function", frame->function);
    if (frame->file[0] != '\0')
        add_text(out, "file", frame->file);
    if (frame->line != 0)
        add_count(out, "line", frame->line);
    add_text(out, "language", frame->is_python ? "python" : "native");
    if (frame->line == 0 && frame->binary[0] != '\0') {
        add_text(out, "binary", frame->binary);
        add_address(out, "address", frame->address);
    }
    buffer_add_char(out, '}');
}

static void add_stack(const struct writing *writing, const char *key, uint32_t stack, const char *kernel) {
    struct stack_view view;
    if (writing->is_brief)
        stack_view_read(&view, writing->ring, stack, kernel);
    else
        view.count = origin_stack(writing->ring, stack, view.frames);
    if (view.count == 0)
        return;
    open_array(writing->out, key);
    for (size_t i = 0; i < view.count; ++i)
        add_frame(writing->out, &view.frames[i]);
    buffer_add_char(writing->out, ']');
}

/* `freed` is the allocation whose free matters, which may be an earlier one at the same address. */
static void add_history(const struct writing *writing, const struct ring_allocation *allocation,
                        const struct ring_allocation *freed) {
    static const char *const kinds[] = {"",     "device",  "managed", "pinned",  "registered",
                                        "pool", "mapping", "graph",   "imported"};
    if (allocation->kind != 0 && allocation->kind < sizeof kinds / sizeof *kinds)
        add_text(writing->out, "kind", kinds[allocation->kind]);
    struct stack_view view;
    stack_view_read(&view, writing->ring, allocation->allocated_at, "");
    if (view.is_in_allocator)
        add_bool(writing->out, "segment", true);
    add_stack(writing, "allocated_at", allocation->allocated_at, "");
    add_stack(writing, "freed_at", freed->freed_at, "");
}

static void add_target(const struct writing *writing, const struct argument_pointer *pointer) {
    static const char *const states[] = {"unknown", "live", "freed", "host", "null"};
    struct buffer *out = writing->out;
    const struct target *target = &pointer->target;
    add_key(out, "memory");
    open_object(out);
    add_text(out, "state", states[target->state]);
    if (target->allocation.born != 0) {
        add_address(out, "base", target->allocation.base);
        add_count(out, "bytes", target->allocation.bytes);
        add_offset(out, "offset", pointer->address, target->allocation.base);
        add_history(writing, &target->allocation,
                    target->state == TARGET_FREED ? &target->allocation : &target->earlier);
    }
    if (target->earlier.born != 0)
        add_bool(out, "reused", true);
    if (target->is_now_host)
        add_bool(out, "now_host", true);
    buffer_add_char(out, '}');
}

static void add_aggregate(const struct writing *writing, const struct launch_facts *facts,
                          const struct argument *argument) {
    struct buffer *out = writing->out;
    if (!writing->is_brief || argument->bytes <= BRIEF_VALUE_BYTES) {
        add_key(out, "value");
        buffer_add_char(out, '"');
        for (const uint8_t *byte = argument->data; byte < argument->data + argument->bytes; ++byte)
            buffer_add(out, (char[]){"0123456789abcdef"[*byte >> 4], "0123456789abcdef"[*byte & 15]}, 2);
        buffer_add_char(out, '"');
    }
    open_array(out, "pointers");
    for (struct argument_pointer pointer = {0}; argument_next_pointer(facts, argument, &pointer);) {
        open_object(out);
        add_count(out, "offset", pointer.offset);
        add_address(out, "value", pointer.address);
        add_target(writing, &pointer);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void add_argument(const struct writing *writing, const struct launch_facts *facts, uint32_t index) {
    struct buffer *out = writing->out;
    const struct argument argument = launch_facts_argument(facts, index);
    open_object(out);
    add_count(out, "offset", argument.offset);
    add_count(out, "bytes", argument.bytes);
    if (argument.type.bytes > 0) {
        add_key(out, "type");
        escape_add_json(out, argument.type.text, argument.type.bytes);
    }
    struct argument_pointer pointer = {0};
    if (argument.is_aggregate) {
        add_aggregate(writing, facts, &argument);
    } else {
        add_key(out, "value");
        json_add_value(out, &argument.value);
        if (argument_next_pointer(facts, &argument, &pointer))
            add_target(writing, &pointer);
    }
    buffer_add_char(out, '}');
}

static void add_origin(const struct writing *writing, const struct launch *launch) {
    struct launch_facts facts;
    if (!launch_facts_read(&facts, writing->ring, launch))
        return;
    if (facts.origin.has_arguments) {
        open_array(writing->out, "args");
        for (uint32_t i = 0; i < facts.origin.parameter_count; ++i)
            add_argument(writing, &facts, i);
        buffer_add_char(writing->out, ']');
    }
    add_stack(writing, "stack", facts.origin.stack, launch->name);
    add_stack(writing, "forward_stack", facts.origin.forward_stack, "");
    add_stack(writing, "replay_stack", facts.origin.replay_stack, "");
}

void origin_add_json(struct buffer *out, const struct ring *ring, const struct launch *launch) {
    add_origin(&(struct writing){out, ring, false}, launch);
}

void origin_add_brief_json(struct buffer *out, const struct ring *ring, const struct launch *launch) {
    add_origin(&(struct writing){out, ring, true}, launch);
}

void fault_memory_add_json(struct buffer *out, const struct fault_memory *history,
                           const struct inspected_memory *memory) {
    const struct ring_allocation allocation = fault_memory_find(history, memory);
    if (allocation.born != 0)
        add_history(&(struct writing){out, history->ring, false}, &allocation, &allocation);
}
