/* Writes an inspection as JSON. docs/report.md lists its fields. */
#include "report/inspection_views.h"

#include "report/json_fields.h"
#include "report/places_text.h"

static void add_named(struct buffer *out, const char *key, const char *const *names, size_t count, uint32_t value) {
    if (value < count && names[value] != NULL)
        add_text(out, key, names[value]);
}

static void add_line(struct buffer *out, const struct inspected_frame *frame) {
    add_text(out, "function", frame->function);
    if (frame->line != 0) {
        add_text(out, "file", frame->file);
        add_count(out, "line", frame->line);
    }
}

static void add_frames(struct buffer *out, const char *key, const struct inspected_frame *frames, size_t first,
                       size_t end) {
    if (first >= end)
        return;
    open_array(out, key);
    for (const struct inspected_frame *frame = frames + first; frame < frames + end; ++frame) {
        const char *ending = strrchr(frame->file, '.');
        open_object(out);
        add_line(out, frame);
        add_text(out, "language", ending != NULL && strcmp(ending, ".py") == 0 ? "python" : "native");
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void add_place(struct buffer *out, const struct inspected_place *place) {
    add_count(out, "offset", place->offset);
    if (place->frame_count == 0)
        return;
    add_line(out, place->frames);
    if (place->text[0] != '\0')
        add_text(out, "source", place->text);
    size_t first_call = 1;
    while (first_call < place->frame_count && place->frames[first_call - 1].inlined != 0)
        ++first_call;
    add_frames(out, "inlined_from", place->frames, 1, first_call);
    add_frames(out, "called_from", place->frames, first_call, place->frame_count);
}

static void add_kernel(struct buffer *out, const struct inspected_grid *grid) {
    add_text(out, "kernel", grid != NULL ? grid->kernel : "");
    if (grid != NULL && grid->launch != 0)
        add_count(out, "launch", grid->launch);
    if (grid != NULL && grid->node != 0)
        add_count(out, "node", grid->node);
}

/* An address that is in no allocation is measured from the one that it just missed, or else from the one that the
 * code computed it from. */
static void add_memory(struct buffer *out, const struct inspected_thread *thread,
                       const struct inspected_pointer *pointer, const struct fault_memory *history) {
    static const char *const states[] = {"unknown", "live", "freed", "host", "null", "unknown"};
    const struct inspected_memory *memory = &thread->memory;
    const bool is_miss = memory->state == MEMORY_UNMAPPED && memory->bytes != 0;
    add_key(out, "memory");
    open_object(out);
    add_text(out, "state", states[is_miss ? MEMORY_LIVE : memory->state <= MEMORY_UNMAPPED ? memory->state : 0]);
    if ((memory->state == MEMORY_UNMAPPED || memory->state == MEMORY_UNKNOWN) && memory->bytes == 0 && pointer->derived)
        memory = &pointer->memory;
    if (memory->bytes != 0) {
        add_address(out, "base", memory->base);
        add_count(out, "bytes", memory->bytes);
        add_offset(out, "offset", thread->address, memory->base);
        fault_memory_add_json(out, history, memory);
        if (fault_memory_is_now_host(history, memory, thread->address))
            add_bool(out, "now_host", true);
    }
    buffer_add_char(out, '}');
}

static void add_thread(struct buffer *out, const struct inspected_fault *fault, const struct inspected_thread *thread,
                       const struct fault_memory *history) {
    add_key(out, "thread");
    add_triple(out, thread->index);
    if (thread->has_address)
        add_address(out, "address", thread->address);
    if (thread->has_address && fault->space != SPACE_SHARED && fault->space != SPACE_LOCAL)
        add_memory(out, thread, &fault->pointer, history);
}

static void add_threads(struct buffer *out, const struct inspected_fault *fault, const struct fault_memory *history) {
    if (fault->settled) {
        add_thread(out, fault, fault->threads, history);
        add_count(out, "threads", fault->thread_count);
        return;
    }
    if (fault->doubt[0] != '\0')
        add_text(out, "doubt", fault->doubt);
    if (fault->thread_count == 0)
        return;
    open_array(out, "candidates");
    for (size_t i = 0; i < fault->thread_count; ++i) {
        open_object(out);
        add_thread(out, fault, &fault->threads[i], history);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void add_pointer(struct buffer *out, const struct inspected_fault *fault) {
    if (fault->pointer.argument == 0)
        return;
    add_key(out, "pointer");
    open_object(out);
    add_count(out, "argument", fault->pointer.argument - 1);
    add_count(out, "offset", fault->pointer.offset);
    add_address(out, "value", fault->pointer.value);
    add_bool(out, "derived", fault->pointer.derived != 0);
    if (fault->settled && fault->threads->has_address)
        add_offset(out, "distance", fault->threads->address, fault->pointer.value);
    buffer_add_char(out, '}');
}

static void add_fault(struct buffer *out, const struct inspection *inspection, const struct fault_memory *history) {
    static const char *const accesses[] = {NULL, "load", "store", "atomic"};
    static const char *const spaces[] = {NULL, "global", "shared", "local"};
    const struct inspected_fault *fault = &inspection->fault;
    add_key(out, "fault");
    open_object(out);
    add_text(out, "kind", fault_names(fault->kind)->key);
    add_kernel(out, inspection_grid(inspection, fault->grid));
    if (fault->has_place)
        add_place(out, &fault->place);
    if (fault->has_warp) {
        add_key(out, "block");
        add_triple(out, fault->block);
        add_count(out, "warp", fault->warp);
        add_count(out, "other_warps", fault->other_warps);
    }
    if (fault->held_warps != 0) {
        add_key(out, "barrier");
        open_object(out);
        add_place(out, &fault->barrier);
        add_warp_indices(out, fault->held_warps);
        buffer_add_char(out, '}');
    }
    add_named(out, "access", accesses, sizeof accesses / sizeof *accesses, fault->access);
    add_named(out, "space", spaces, sizeof spaces / sizeof *spaces, fault->space);
    if (fault->access_bytes != 0)
        add_count(out, "access_bytes", fault->access_bytes);
    add_threads(out, fault, history);
    add_pointer(out, fault);
    if (fault->assertion[0] != '\0')
        add_text(out, "assertion", fault->assertion);
    if (fault->kind == FAULT_STACK_OVERFLOW)
        add_count(out, "call_depth", fault->call_depth);
    if (fault->stack_bytes != 0)
        add_count(out, "stack_bytes", fault->stack_bytes);
    buffer_add_char(out, '}');
}

static void add_position(struct buffer *out, const struct inspection *inspection,
                         const struct inspected_position *position) {
    open_object(out);
    add_kernel(out, inspection_grid(inspection, position->grid));
    add_place(out, &position->place);
    add_bool(out, "at_barrier", position->at_barrier != 0);
    add_bool(out, "looping", position->in_loop != 0);
    add_count(out, "warps", position->warps);
    add_count(out, "threads", position->threads);
    add_count(out, "block_count", position->blocks_in_all);
    open_array(out, "blocks");
    for (size_t i = 0; i < position->block_count; ++i)
        add_triple(out, position->blocks[i].index);
    buffer_add_char(out, ']');
    add_warp_indices(out, position->warp_indices);
    buffer_add_char(out, '}');
}

static void add_grid(struct buffer *out, const struct inspected_grid *grid) {
    open_object(out);
    add_kernel(out, grid);
    add_key(out, "grid");
    add_triple(out, grid->grid);
    add_key(out, "block");
    add_triple(out, grid->block);
    add_count(out, "resident_blocks", grid->resident_blocks);
    if (grid->unbegun_blocks != 0)
        add_count(out, "unbegun_blocks", grid->unbegun_blocks);
    buffer_add_char(out, '}');
}

void inspection_add_json(struct buffer *out, const struct inspection *inspection, const struct fault_memory *history) {
    if (inspection->fault.kind != FAULT_NONE) {
        add_fault(out, inspection, history);
    } else {
        open_array(out, "positions");
        for (size_t i = 0; i < inspection->position_count; ++i)
            add_position(out, inspection, &inspection->positions[i]);
        buffer_add_char(out, ']');
    }
    open_array(out, "grids");
    for (size_t i = 0; i < inspection->grid_count; ++i)
        add_grid(out, &inspection->grids[i]);
    buffer_add_char(out, ']');
}
