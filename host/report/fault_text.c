/* Writes the lines of a report that explain a fault. */
#include "report/inspection_views.h"

#include "report/phrases.h"
#include "report/places_text.h"

#include <inttypes.h>

#define FIRST_LINE_COLUMNS 116U /* The block and the thread must still fit after this. */
#define LISTED_CALLERS 3U
#define ASSERTION_COLUMNS 130U

const struct fault_names *fault_names(uint32_t kind) {
    static const struct fault_names names[] = {
        [FAULT_NONE] = {"other", "a fault in a kernel"},
        [FAULT_OTHER] = {"other", "a fault in a kernel"},
        [FAULT_ILLEGAL_ADDRESS] = {"illegal_address", "illegal memory access"},
        [FAULT_MISALIGNED_ADDRESS] = {"misaligned_address", "misaligned address"},
        [FAULT_OUT_OF_RANGE] = {"out_of_range_address", "out-of-range address"},
        [FAULT_ADDRESS_SPACE] = {"invalid_address_space", "invalid address space"},
        [FAULT_STACK_OVERFLOW] = {"stack_overflow", "stack overflow"},
        [FAULT_ILLEGAL_INSTRUCTION] = {"illegal_instruction", "illegal instruction"},
        [FAULT_INVALID_PC] = {"invalid_pc", "invalid program counter"},
        [FAULT_ASSERT] = {"assert", "device-side assert"},
        [FAULT_TRAP] = {"trap", "trap"}};
    return &names[kind < sizeof names / sizeof *names ? kind : FAULT_OTHER];
}

static void add_subject(struct buffer *out, const struct inspected_fault *fault) {
    static const char *const subjects[] = {[FAULT_ILLEGAL_ADDRESS] = "An illegal access",
                                           [FAULT_MISALIGNED_ADDRESS] = "A misaligned access",
                                           [FAULT_OUT_OF_RANGE] = "An access outside shared or local memory",
                                           [FAULT_ADDRESS_SPACE] = "An access to the wrong address space",
                                           [FAULT_STACK_OVERFLOW] = "A stack overflow",
                                           [FAULT_ILLEGAL_INSTRUCTION] = "An illegal instruction",
                                           [FAULT_INVALID_PC] = "A jump to a bad address",
                                           [FAULT_ASSERT] = "A failed assert",
                                           [FAULT_TRAP] = "A trap"};
    static const char *const accesses[] = {
        [ACCESS_LOAD] = "load", [ACCESS_STORE] = "store", [ACCESS_ATOMIC] = "atomic"};
    if (fault->kind < FAULT_ILLEGAL_ADDRESS || fault->kind > FAULT_TRAP) {
        buffer_printf(out, "Exception %" PRIu32 " (see CUDBGException_t)", fault->exception);
    } else if (fault->access == ACCESS_NONE || fault->access > ACCESS_ATOMIC || fault->kind > FAULT_ADDRESS_SPACE) {
        buffer_add_text(out, subjects[fault->kind]);
    } else {
        const bool misaligned = fault->kind == FAULT_MISALIGNED_ADDRESS;
        buffer_printf(out, "%s %s",
                      misaligned                       ? "A misaligned"
                      : fault->access == ACCESS_ATOMIC ? "An"
                                                       : "A",
                      accesses[fault->access]);
        if (fault->space == SPACE_SHARED || fault->space == SPACE_LOCAL)
            buffer_printf(out, " in %s memory", fault->space == SPACE_SHARED ? "shared" : "local");
    }
}

static void add_threads(struct buffer *out, const struct inspected_fault *fault) {
    const struct inspected_thread *last = &fault->threads[fault->thread_count - 1];
    if (fault->thread_count > 1 && last->index[1] == 0 && last->index[2] == 0) {
        buffer_add_text(out, "threads ");
        phrase_add_numbers(out, (const uint32_t *)fault->threads, sizeof *last / sizeof(uint32_t), fault->thread_count,
                           3);
        return;
    }
    buffer_add_text(out, "thread ");
    phrase_add_index(out, fault->threads->index);
    if (fault->thread_count > 1)
        buffer_printf(out, " and %zu more", fault->thread_count - 1);
}

/* Returns how many of the place's frames the line had room for. */
static size_t add_first_line(struct buffer *out, const struct inspected_fault *fault) {
    const size_t start = out->size;
    size_t frames = 1;
    add_subject(out, fault);
    if (fault->has_place) {
        buffer_add_text(out, " at ");
        place_add(out, &fault->place);
    }
    if (fault->has_place && fault->place.frame_count == 2) {
        const size_t without = out->size;
        buffer_add_text(out, ", ");
        place_add_caller(out, &fault->place, frames++);
        if (out->size - start > FIRST_LINE_COLUMNS) {
            out->size = without;
            frames = 1;
        }
    }
    if (fault->has_warp) {
        buffer_add_text(out, ", by block ");
        phrase_add_index(out, fault->block);
        buffer_add_char(out, ' ');
        if (fault->settled)
            add_threads(out, fault);
        else
            buffer_printf(out, "warp %" PRIu32, fault->warp);
    }
    buffer_add_char(out, '\n');
    return frames;
}

static void add_callers(struct buffer *out, const struct inspected_place *place, size_t first) {
    for (size_t frame = first; frame < place->frame_count; ++frame) {
        const size_t left = place->frame_count - frame;
        if (frame >= LISTED_CALLERS && left > 2) { /* The outermost frame is always shown. */
            buffer_printf(out, "  through %zu more calls\n", left - 1);
            frame = place->frame_count - 1;
        }
        buffer_add_text(out, "  ");
        place_add_caller(out, place, frame);
        buffer_add_char(out, '\n');
    }
}

static void add_argument(struct buffer *out, const struct inspected_grid *grid,
                         const struct inspected_pointer *pointer) {
    const size_t index = pointer->argument - 1;
    buffer_printf(out, "argument %zu", index);
    if (pointer->offset != 0 || (grid != NULL && index < grid->parameter_count && grid->parameters[index].bytes > 8))
        buffer_printf(out, " (its bytes %" PRIu32 "-%" PRIu64 ")", pointer->offset, (uint64_t)pointer->offset + 7);
}

static uint64_t distance(uint64_t a, uint64_t b) {
    return (int64_t)(a - b) >= 0 ? a - b : b - a;
}

static void add_memory(struct buffer *out, uint64_t address, const struct inspected_memory *memory) {
    const uint64_t offset = address - memory->base;
    if (memory->state == MEMORY_NULL || memory->state == MEMORY_HOST) {
        buffer_add_text(out, memory->state == MEMORY_HOST ? " is in pageable host memory, which this GPU can't reach"
                             : address == 0               ? " is null"
                                                          : " is next to null");
    } else if (memory->bytes == 0) {
        buffer_add_text(out,
                        memory->state == MEMORY_UNMAPPED ? " is in no allocation" : " is in memory that was freed");
    } else {
        buffer_add_text(out, " is ");
        place_add_offset(out, offset, memory->bytes);
        buffer_add_text(out, memory->state == MEMORY_FREED ? "a freed allocation of " : "an allocation of ");
        place_add_size(out, memory->bytes);
    }
}

static void add_distance(struct buffer *out, const struct inspection *inspection, uint64_t address) {
    const struct inspected_pointer *pointer = &inspection->fault.pointer;
    if (address != pointer->value) {
        place_add_size(out, distance(address, pointer->value));
        buffer_add_text(out, (int64_t)(address - pointer->value) < 0 ? " below " : " above ");
    }
    add_argument(out, inspection_grid(inspection, inspection->fault.grid), pointer);
    if (!pointer->derived && address != pointer->value)
        buffer_add_text(out, ", the nearest pointer");
    /* A signed 32-bit index that has wrapped lands below its array, by at most 2^31 elements. */
    const uint64_t below = pointer->value - address;
    const uint64_t element = inspection->fault.access_bytes;
    if (pointer->derived && element != 0 && below / element >= UINT64_C(1) << 26 &&
        below / element <= UINT64_C(1) << 31)
        buffer_add_text(out, ", which fits a 32-bit index that overflowed");
}

static void add_address(struct buffer *out, const struct inspection *inspection,
                        const struct inspected_thread *thread) {
    const struct inspected_fault *fault = &inspection->fault;
    const struct inspected_grid *grid = inspection_grid(inspection, fault->grid);
    buffer_printf(out, "0x%" PRIx64, thread->address);
    const size_t start = out->size;
    const uint32_t state = thread->memory.state;
    if (fault->kind == FAULT_MISALIGNED_ADDRESS && fault->access_bytes != 0 &&
        thread->address % fault->access_bytes != 0) {
        buffer_printf(out, " is not a multiple of the access's %" PRIu32 " bytes", fault->access_bytes);
    } else if (fault->space == SPACE_SHARED && fault->settled && grid != NULL && grid->shared_bytes != 0) {
        buffer_add_text(out, " is outside the block's shared memory, which has ");
        place_add_size(out, grid->shared_bytes);
        buffer_add_text(out, ", counting what the driver reserves");
    } else if (fault->space == SPACE_LOCAL && fault->settled) {
        buffer_add_text(
            out, " is outside the thread's local memory: a local array's index is out of bounds, or the stack is full");
    } else if (fault->kind == FAULT_ADDRESS_SPACE && fault->space == SPACE_GLOBAL && fault->settled) {
        buffer_add_text(out, " is not an address of global memory");
    } else if (thread->memory.bytes != 0 || (state > MEMORY_LIVE && state <= MEMORY_UNMAPPED)) {
        add_memory(out, thread->address, &thread->memory);
    }
    const bool described = out->size > start;
    if (fault->pointer.argument != 0) {
        buffer_add_text(out, described ? ": it is " : " is ");
        add_distance(out, inspection, thread->address);
    } else if (!described) {
        buffer_add_text(out, " is the address");
    }
    buffer_add_text(out, ".\n");
}

/* Says what is known of the pointer that the code used, where the address doesn't already say it. */
static void add_pointer(struct buffer *out, const struct inspection *inspection, const struct inspected_thread *shown) {
    static const char *const states[] = {[MEMORY_FREED] = "points to memory that was freed",
                                         [MEMORY_HOST] = "points to pageable host memory",
                                         [MEMORY_NULL] = "is null"};
    const struct inspected_pointer *pointer = &inspection->fault.pointer;
    const uint32_t state = pointer->memory.state;
    const bool is_bad = state >= MEMORY_FREED && state <= MEMORY_NULL;
    if (pointer->argument == 0 || !pointer->derived || (shown != NULL && (!is_bad || shown->memory.state == state)))
        return;
    buffer_add_text(out, "  The address was computed from ");
    add_argument(out, inspection_grid(inspection, inspection->fault.grid), pointer);
    buffer_printf(out, "%s%s.\n", is_bad ? ", which " : "", is_bad ? states[state] : "");
}

/* Of several candidates, the one whose address is furthest from the pointer is the most telling. */
static const struct inspected_thread *thread_to_show(const struct inspected_fault *fault) {
    const struct inspected_thread *best = NULL;
    for (size_t i = 0; i < fault->thread_count; ++i) {
        const struct inspected_thread *thread = &fault->threads[i];
        if (thread->has_address && (best == NULL || (!fault->settled && fault->pointer.argument != 0 &&
                                                     distance(thread->address, fault->pointer.value) >
                                                         distance(best->address, fault->pointer.value))))
            best = thread;
    }
    return best;
}

static void add_doubt(struct buffer *out, const struct inspected_fault *fault) {
    if (fault->settled || fault->doubt[0] == '\0')
        return;
    buffer_add_text(out, fault->has_warp ? "  The thread is unknown: " : "  The block and the thread are unknown: ");
    phrase_add_text(out, fault->doubt, ASSERTION_COLUMNS);
    buffer_add_text(out, ".\n  ");
    if (fault->thread_count > 0 && fault->thread_count < 32) {
        buffer_add_text(out, fault->thread_count == 1 ? "A candidate is " : "The candidates are ");
        add_threads(out, fault);
        buffer_add_text(out, ". ");
    }
    buffer_add_text(out, "A run under compute-sanitizer would settle it.\n");
}

static void add_overflow(struct buffer *out, const struct inspected_fault *fault) {
    buffer_add_text(out, "  The thread was ");
    phrase_add_count(out, fault->call_depth, "call", "calls");
    buffer_add_text(out, " deep");
    if (fault->stack_bytes != 0) {
        buffer_add_text(out, ", and ran out of stack at ");
        place_add_size(out, fault->stack_bytes);
    }
    buffer_add_text(out, ". Recurse less, or raise cudaLimitStackSize with cudaDeviceSetLimit.\n");
}

static void add_held_warps(struct buffer *out, const struct inspected_fault *fault) {
    buffer_add_text(out, "  Of its block, ");
    phrase_add_count(out, (uint64_t)__builtin_popcount(fault->held_warps), "other warp was", "other warps were");
    buffer_add_text(out, " held at the barrier at ");
    place_add(out, &fault->barrier);
    buffer_add_text(out, ".\n");
}

void fault_add_text(struct buffer *out, const struct inspection *inspection, const struct fault_memory *history) {
    const struct inspected_fault *fault = &inspection->fault;
    const size_t frames = add_first_line(out, fault);
    place_add_source(out, &fault->place, "  ");
    if (fault->assertion[0] != '\0' && strstr(fault->place.text, fault->assertion) == NULL) {
        buffer_add_text(out, "  It asserted `");
        phrase_add_text(out, fault->assertion, ASSERTION_COLUMNS);
        buffer_add_text(out, "`.\n");
    }
    add_callers(out, &fault->place, frames);
    if (fault->kind == FAULT_STACK_OVERFLOW)
        add_overflow(out, fault);
    add_doubt(out, fault);
    const struct inspected_thread *shown = thread_to_show(fault);
    if (shown != NULL) {
        buffer_add_text(out, "  ");
        if (!fault->settled) {
            buffer_add_text(out, "For candidate thread ");
            phrase_add_index(out, shown->index);
            buffer_add_text(out, ", ");
        }
        add_address(out, inspection, shown);
        fault_memory_add_text(out, history, &shown->memory);
        if (fault_memory_is_now_host(history, &shown->memory, shown->address))
            buffer_add_text(
                out, "  Pageable host memory has since taken that address, so it could also be a host pointer.\n");
    }
    add_pointer(out, inspection, shown);
    if (fault->held_warps != 0)
        add_held_warps(out, fault);
    if (fault->other_warps > 0) {
        buffer_add_text(out, "  ");
        phrase_add_count(out, fault->other_warps, "other warp", "other warps");
        buffer_add_text(out, " had faulted too.\n");
    }
    if (fault->has_place && !place_has_line(&fault->place))
        buffer_add_text(out, "  The code has no line information. Compile it with -lineinfo to get the line.\n");
}
