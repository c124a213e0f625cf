/* Writes the lines of a report that say who made a launch, with what, and what that memory was. */
#include "report/origin_views.h"

#include "base/escape.h"
#include "render/message.h"
#include "render/text.h"
#include "report/arguments.h"
#include "report/callers.h"
#include "report/phrases.h"
#include "report/places_text.h"

#include <inttypes.h>

#define LISTED_CALLERS 2U
#define VALUE_LINES 2U
#define TYPE_COLUMNS 24U
#define SMALL_STRUCTURE_BYTES 64U

static const char *last_part(const char *path) {
    return strrchr(path, '/') != NULL ? strrchr(path, '/') + 1 : path;
}

/* Python qualifies a nested function's name with all those around it. */
static void add_python_name(struct buffer *out, const char *name) {
    for (const char *locals; (locals = strstr(name, "<locals>.")) != NULL;)
        name = locals + strlen("<locals>.");
    phrase_add_text(out, name, SHORT_COLUMNS);
}

/* Adds "decode_step at model.py:212", or without a line "main in server+0x12a4". */
static void add_frame(struct buffer *out, const struct host_frame *frame) {
    if (frame->is_python)
        add_python_name(out, frame->function);
    else
        place_add_function(out, frame->function);
    const bool has_file = frame->line != 0 || frame->is_python;
    buffer_add_text(out, has_file ? " at " : " in ");
    phrase_add_text(out, last_part(has_file ? frame->file : frame->binary), SHORT_COLUMNS);
    if (has_file)
        buffer_printf(out, ":%" PRIu32, frame->line);
    else
        buffer_printf(out, "+0x%" PRIx32, frame->address);
}

/* Adds `lead` and the stack's innermost frame of the user's. Returns false, and adds nothing, if it has none. */
static bool add_caller(struct buffer *out, const struct ring *ring, const char *lead, uint32_t stack,
                       const char *kernel) {
    struct stack_view view;
    stack_view_read(&view, ring, stack, kernel);
    if (view.count > 0) {
        buffer_add_text(out, lead);
        add_frame(out, view.frames);
    }
    return view.count > 0;
}

/* A package's frames may fill the list, so the first frame outside every package is always on it. */
static void add_outer_callers(struct buffer *out, const struct stack_view *view) {
    size_t own = 0;
    while (own < view->count && strstr(view->frames[own].file, "-packages/") != NULL)
        ++own;
    for (size_t i = 1; i < view->count && i <= LISTED_CALLERS; ++i) {
        const size_t shown = i == LISTED_CALLERS && own > i && own < view->count ? own : i;
        buffer_add_text(out, i == 1 ? "    from " : shown == i ? ", from " : ", ..., from ");
        add_frame(out, &view->frames[shown]);
    }
    buffer_add_text(out, view->count > 1 ? "\n" : "");
}

static void add_stack(struct buffer *out, const struct launch_facts *facts, const char *lead, uint32_t stack,
                      bool is_whole) {
    struct stack_view view;
    stack_view_read(&view, facts->ring, stack, facts->launch->name);
    if (view.count == 0)
        return;
    buffer_printf(out, "  %s ", lead);
    add_frame(out, view.frames);
    if (view.module != NULL && strcmp(view.module, view.frames->function) != 0) {
        buffer_add_text(out, ", in ");
        add_python_name(out, view.module);
    }
    buffer_add_text(out,
                    view.frames->line == 0 && !view.frames->is_python ? " (build it with -g to get the line)\n" : "\n");
    if (is_whole)
        add_outer_callers(out, &view);
}

static void add_value(struct buffer *out, const struct argument *argument) {
    struct buffer type = {0};
    struct buffer name = {0};
    buffer_add(&type, argument->type.text, argument->type.bytes);
    kernel_name_add_short(&name, buffer_text(&type), TYPE_COLUMNS);
    phrase_add_text(out, buffer_text(&name), TYPE_COLUMNS);
    buffer_add_text(out, name.size > 0 ? " " : "");
    buffer_free(&type);
    buffer_free(&name);
    if (argument->is_aggregate && argument->bytes == sizeof(int32_t)) {
        int32_t number; /* It is most often an enumeration. */
        memcpy(&number, argument->data, sizeof number);
        buffer_printf(out, "{%" PRId32 "}", number);
    } else if (argument->is_aggregate) {
        buffer_add_char(out, '{');
        place_add_size(out, argument->bytes);
        buffer_add_char(out, '}');
    } else {
        message_add_value(out, &argument->value);
    }
}

static void add_values(struct buffer *out, const struct launch_facts *facts) {
    const uint32_t count = facts->origin.parameter_count;
    size_t line_start = out->size;
    for (uint32_t i = 0, lines = 1; i < count; ++i) {
        const struct argument argument = launch_facts_argument(facts, i);
        if (out->size - line_start > SCREEN_COLUMNS - 2 * TYPE_COLUMNS - 16) {
            if (lines++ == VALUE_LINES) {
                buffer_printf(out, " and %" PRIu32 " more", count - i);
                break;
            }
            buffer_add_text(out, ",\n");
            line_start = out->size;
            buffer_add_text(out, "    ");
        } else {
            buffer_add_text(out, i == 0 ? "  with " : ", ");
        }
        add_value(out, &argument);
    }
    buffer_add_text(out, count > 0 ? "\n" : "");
}

/* Adds "freed 3.2 s earlier by Pool::shrink at pool.cpp:88". `launched_ns` may be 0. */
static void add_free(struct buffer *out, const struct ring *ring, const struct ring_allocation *freed,
                     int64_t launched_ns) {
    buffer_add_text(out, "freed");
    if (freed->free_order == RING_FREED_IN_CAPTURE) {
        buffer_add_text(out, " by an earlier node");
        add_caller(out, ring, ", from ", freed->freed_at, "");
        return;
    }
    if (launched_ns > 0 && freed->freed_ns > 0) {
        const bool is_earlier = freed->freed_ns <= launched_ns;
        buffer_add_char(out, ' ');
        text_add_duration(out, is_earlier ? launched_ns - freed->freed_ns : freed->freed_ns - launched_ns);
        buffer_add_text(out, is_earlier ? " earlier" : " after the launch");
    }
    add_caller(out, ring, " by ", freed->freed_at, "");
}

/* Adds "12,064 bytes into 64 MiB", and returns whether that is a segment of a framework's allocator. */
static bool add_extent(struct buffer *out, const struct ring *ring, const struct ring_allocation *allocation,
                       uint64_t address) {
    static const char *const kinds[] = {[RING_MEMORY_MANAGED] = " of managed memory",
                                        [RING_MEMORY_PINNED] = " of pinned host memory",
                                        [RING_MEMORY_REGISTERED] = " of registered host memory",
                                        [RING_MEMORY_IMPORTED] = " of another process's memory"};
    struct stack_view view;
    stack_view_read(&view, ring, allocation->allocated_at, "");
    if (address == allocation->base)
        buffer_add_text(out, "the start of ");
    else
        place_add_offset(out, address - allocation->base, allocation->bytes);
    buffer_add_text(out, view.is_in_allocator ? "a segment of " : "");
    place_add_size(out, allocation->bytes);
    if (allocation->kind < sizeof kinds / sizeof *kinds && kinds[allocation->kind] != NULL)
        buffer_add_text(out, kinds[allocation->kind]);
    return view.is_in_allocator;
}

static void add_target(struct buffer *out, const struct launch_facts *facts, const struct argument_pointer *pointer) {
    const struct target *target = &pointer->target;
    const struct ring_allocation *allocation = &target->allocation;
    if (allocation->born == 0) {
        buffer_add_text(out, target->state == TARGET_HOST   ? "points to pageable host memory\n"
                             : target->state != TARGET_NULL ? "points to memory that is unknown\n"
                             : pointer->address == 0        ? "null\n"
                                                            : "next to null\n");
        return;
    }
    /* The tensor that first needed a segment is seldom the one that is in it now. */
    const bool is_segment = add_extent(out, facts->ring, allocation, pointer->address);
    if (target->state == TARGET_FREED) {
        buffer_add_text(out, ", ");
        add_free(out, facts->ring, allocation, facts->launch->queued_ns);
        add_caller(out, facts->ring, "\n    It was allocated by ", allocation->allocated_at, "");
    } else if (!is_segment) {
        add_caller(out, facts->ring, ", allocated by ", allocation->allocated_at, "");
    }
    if (target->is_now_host)
        buffer_add_text(
            out, "\n    Pageable host memory has since taken that address, so this could also be a host pointer");
    if (target->earlier.born != 0) {
        buffer_add_text(out, "\n    That address was ");
        add_free(out, facts->ring, &target->earlier, facts->launch->queued_ns);
        buffer_add_text(out, ", and given out again");
        add_caller(out, facts->ring, "\n    Before that it was allocated by ", target->earlier.allocated_at, "");
    }
    buffer_add_char(out, '\n');
}

enum suspicion { SUSPICIOUS, ORDINARY, NOT_WORTH_A_LINE };

/* The unused part of a large structure often holds leftovers of the host's stack. */
static enum suspicion suspicion_of(const struct argument *argument, const struct target *target) {
    if (target->state == TARGET_HOST && argument->bytes > SMALL_STRUCTURE_BYTES)
        return NOT_WORTH_A_LINE;
    if (target->state == TARGET_FREED || target->state == TARGET_HOST || target->earlier.born != 0)
        return SUSPICIOUS;
    return ORDINARY;
}

/* Returns how many lines there is still room for. */
static size_t add_pointers(struct buffer *out, const struct launch_facts *facts, enum suspicion wanted, size_t most) {
    for (uint32_t i = 0; i < facts->origin.parameter_count; ++i) {
        const struct argument argument = launch_facts_argument(facts, i);
        for (struct argument_pointer pointer = {0}; most > 0 && argument_next_pointer(facts, &argument, &pointer);) {
            if (suspicion_of(&argument, &pointer.target) != wanted)
                continue;
            buffer_printf(out, "  argument %" PRIu32, i);
            if (argument.is_aggregate)
                buffer_printf(out, ", bytes %" PRIu32 "-%" PRIu32, pointer.offset, pointer.offset + 7);
            buffer_add_text(out, ": ");
            add_target(out, facts, &pointer);
            --most;
        }
    }
    return most;
}

void origin_add_text(struct buffer *out, const struct ring *ring, const struct launch *launch, size_t most) {
    struct launch_facts facts;
    if (!launch_facts_read(&facts, ring, launch))
        return;
    const struct origin *origin = &facts.origin;
    const bool is_captured = launch->node != 0 || launch->captured;
    add_stack(out, &facts, is_captured ? "captured by" : "launched by", origin->stack, most > 1);
    add_stack(out, &facts, "in the backward pass of", origin->forward_stack, most > 1);
    if (most == 0)
        return;
    add_stack(out, &facts, "replayed by", origin->replay_stack, false);
    add_values(out, &facts);
    const size_t left = add_pointers(out, &facts, SUSPICIOUS, most);
    add_pointers(out, &facts, ORDINARY, left > 0 ? left - 1 : 0);
}

void origin_add_caller(struct buffer *out, const struct ring *ring, const struct launch *launch) {
    struct origin origin;
    origin_read(ring, launch, &origin);
    add_caller(out, ring, "  by ", origin.stack, launch->name);
    add_caller(out, ring, "  in the backward pass of ", origin.forward_stack, "");
}

void fault_memory_add_text(struct buffer *out, const struct fault_memory *history,
                           const struct inspected_memory *memory) {
    const struct ring_allocation allocation = fault_memory_find(history, memory);
    struct stack_view view;
    if (allocation.born == 0)
        return;
    stack_view_read(&view, history->ring, allocation.allocated_at, "");
    if (allocation.died != 0) {
        buffer_add_text(out, "  It was ");
        add_free(out, history->ring, &allocation, history->launched_ns);
        add_caller(out, history->ring, ", and allocated by ", allocation.allocated_at, "");
        buffer_add_text(out, ".\n");
    } else if (view.is_in_allocator) {
        buffer_add_text(out,
                        "  That is a segment of the framework's allocator, so the tensor's own bounds are unknown.\n");
    } else if (add_caller(out, history->ring, "  That memory was allocated by ", allocation.allocated_at, "")) {
        buffer_add_text(out, ".\n");
    }
}
