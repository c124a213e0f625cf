/* Takes the calling thread's stack, and remembers how to recognise it.
 *
 * Unwinding takes ten microseconds or more, so it is done once for each path of calls. A path keeps where on the stack
 * each of its return addresses lay. A return address fixes the size of its function's frame, and so where the next one
 * lies. Therefore a stack that has those addresses in those places is that path, and checking so is one load a frame.
 * A function whose frame varies in size breaks that argument, so a path is also tied to the stack's whole depth.
 *
 * Paths form a tree. The first is found by the depth, the hint and the Python frames. If the stack differs from it at
 * some return address, that address leads to the next path to try. */
#include "stack/stack.h"

#include "stack/autograd.h"
#include "stack/python.h"
#include "stack/symbols.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <unwind.h>

#define MOST_NATIVE_DEPTH (STACK_MOST_DEPTH - PYTHON_MOST_DEPTH)
#define MOST_CHECKS (2 * MOST_NATIVE_DEPTH)
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* Above these bits, a saved return address may carry a signature. */
#define MOST_WORDS ((ptrdiff_t)1 << 27)        /* A frame that is further away is on another stack. */

/* Reading the stack touches the padding that a sanitizer puts between variables. */
#define READS_STACK __attribute__((no_sanitize("address", "thread")))

/* A word of the stack that holds a return address. */
struct __attribute__((packed, aligned(4))) check {
    uint64_t value;
    uint32_t index;
};

struct path {
    struct interned interned;
    const struct stack *stack;
    uint32_t check_count;
    struct check checks[];
};

static struct interned_table paths;
static _Atomic uint64_t era;
static atomic_bool expects_unload;

/* libgcc's unwinder is loaded and not linked, since a preloaded copy could displace the newer one that a program
 * brings.
 */
static struct {
    _Atomic(_Unwind_Reason_Code (*)(_Unwind_Trace_Fn, void *)) trace;
    _Atomic(_Unwind_Ptr (*)(struct _Unwind_Context *)) address;
    _Atomic(_Unwind_Word (*)(struct _Unwind_Context *)) frame;
} unwinder;

static void find_unwinder(void) {
    void *library = unwinder.trace == NULL ? dlopen("libgcc_s.so.1", RTLD_LAZY) : NULL;
    if (library != NULL) {
        unwinder.address = __extension__(_Unwind_Ptr(*)(struct _Unwind_Context *)) dlsym(library, "_Unwind_GetIP");
        unwinder.frame = __extension__(_Unwind_Word(*)(struct _Unwind_Context *)) dlsym(library, "_Unwind_GetCFA");
        unwinder.trace =
            __extension__(_Unwind_Reason_Code(*)(_Unwind_Trace_Fn, void *)) dlsym(library, "_Unwind_Backtrace");
    }
    (void)dlerror(); /* Otherwise the program would take this error for its own. */
}

/* Python or PyTorch may have been loaded since the last new stack. */
static void look_for_libraries(void) {
    static _Atomic unsigned long long loads_seen;
    const unsigned long long loads = symbols_loader_counts().loads;
    if (loads == loads_seen)
        return;
    find_unwinder();
    python_find();
    autograd_find();
    loads_seen = loads;
}

struct unwinding {
    const uint64_t *start; /* Frames below this are those of the unwinding itself. */
    const uint64_t *frame_start;
    uint32_t depth;
    uintptr_t addresses[MOST_NATIVE_DEPTH];
    uint32_t check_count;
    struct check checks[MOST_CHECKS];
    uint32_t checks_up_to[MOST_NATIVE_DEPTH]; /* How many checks cover the frames up to each one. */
};

/* On x86-64 a return address is the last word of its frame. Elsewhere it is somewhere in the frame, so each word that
 * has its value is checked. */
READS_STACK static bool add_checks(struct unwinding *unwinding, uintptr_t address, const uint64_t *frame_end) {
#if defined(__x86_64__)
    const uint64_t *word = frame_end - 1;
#else
    const uint64_t *word = unwinding->frame_start;
#endif
    const uint32_t before = unwinding->check_count;
    if (frame_end <= unwinding->frame_start || frame_end - unwinding->start > MOST_WORDS)
        return false;
    for (; word < frame_end; ++word) {
        if ((*word & ADDRESS_MASK) != address)
            continue;
        if (unwinding->check_count == MOST_CHECKS)
            return false;
        unwinding->checks[unwinding->check_count++] = (struct check){*word, (uint32_t)(word - unwinding->start)};
    }
    return unwinding->check_count > before;
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *user) {
    struct unwinding *unwinding = user;
    const uintptr_t address = unwinder.address(context);
    const uint64_t *frame_end = (const uint64_t *)(uintptr_t)unwinder.frame(context);
    if (address == 0 || (unwinding->depth == 0 && frame_end <= unwinding->start))
        return _URC_NO_REASON;
    /* The frames beyond one that can't be recognised are left out, or every launch would have to unwind. */
    if (!add_checks(unwinding, address, frame_end))
        return _URC_END_OF_STACK;
    unwinding->frame_start = frame_end;
    unwinding->checks_up_to[unwinding->depth] = unwinding->check_count;
    unwinding->addresses[unwinding->depth++] = address;
    return unwinding->depth < MOST_NATIVE_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Names the native frames, up to the interpreter's if Python frames are to follow. Returns how many there are, and
 * leaves only the checks that cover them. */
static uint32_t name_frames(struct unwinding *unwinding, bool has_python, const struct stack_frame **frames) {
    uint32_t count = 0;
    unwinding->check_count = 0;
    for (uint32_t i = 0; i < unwinding->depth; ++i) {
        const struct code_place *place = symbols_find(unwinding->addresses[i], era);
        if (place == NULL)
            break;
        unwinding->check_count = unwinding->checks_up_to[i];
        if ((place->is_interpreter && has_python) || count + place->count > MOST_NATIVE_DEPTH)
            break;
        for (uint32_t inlined = 0; inlined < place->count && !place->is_devlogs; ++inlined)
            frames[count++] = place->frames[inlined];
    }
    return count;
}

/* Unwinds and names the stack, and adds its path under `key`. */
__attribute__((noinline)) static const struct stack *learn(const uint64_t *start, uint64_t key, bool has_python) {
    struct unwinding unwinding = {.start = start, .frame_start = start};
    if (unwinder.trace != NULL)
        unwinder.trace(take_frame, &unwinding);
    const struct stack_frame *frames[STACK_MOST_DEPTH];
    uint32_t depth = name_frames(&unwinding, has_python, frames);

    interned_lock();
    depth += has_python ? python_frames(frames + depth) : 0;
    const struct stack *stack = interned_stack(frames, depth);
    const size_t bytes = unwinding.check_count * sizeof *unwinding.checks;
    struct path *path = interned_find(&paths, key) == NULL ? interned_allocate(sizeof *path + bytes) : NULL;
    if (path != NULL) {
        path->stack = stack;
        path->check_count = unwinding.check_count;
        memcpy(path->checks, unwinding.checks, bytes);
        interned_add(&paths, &path->interned, key);
    }
    interned_unlock();
    return stack;
}

/* Returns the first word of the stack that differs from the path, or NULL. Each word is read only once those before it
 * have matched, so it lies in a frame of this thread's. */
READS_STACK static inline const uint64_t *first_difference(const struct path *path, const uint64_t *start) {
#pragma GCC unroll 4
    for (uint32_t i = 0; i < path->check_count; ++i) {
        if (start[path->checks[i].index] != path->checks[i].value)
            return start + path->checks[i].index;
    }
    return NULL;
}

void stack_expect_unload(void) {
    expects_unload = true;
}

/* Walks the tree from `*key`. Returns the stack's path, or else NULL with the key that a new path would get. */
READS_STACK static inline const struct path *recognise(const uint64_t *start, uint64_t *key) {
    for (const struct path *path; (path = interned_find(&paths, *key)) != NULL;) {
        const uint64_t *different = first_difference(path, start);
        if (different == NULL)
            return path;
        *key = interned_mix(interned_mix(*key, (uint64_t)(different - start)), *different);
    }
    return NULL;
}

__attribute__((noinline)) const struct stack *stack_take(uintptr_t hint) {
    const uint64_t *start = __builtin_frame_address(0);
    if (atomic_load_explicit(&expects_unload, memory_order_relaxed) && atomic_exchange(&expects_unload, false))
        era = symbols_loader_counts().unloads;
    /* A thread's descriptor is a fixed distance from the top of its stack, so this stands for the depth. */
    const uint64_t place = interned_mix(interned_mix(hint, era << 48), (uintptr_t)pthread_self() - (uintptr_t)start);
    uint64_t key = interned_mix(place, python_hash());
    const struct path *path = recognise(start, &key);
    if (path != NULL || interned_is_full())
        return path != NULL ? path->stack : NULL;

    const int saved = errno;
    look_for_libraries();
    const uint64_t python = python_hash();
    key = interned_mix(place, python);
    path = recognise(start, &key);
    const struct stack *stack = path != NULL ? path->stack : learn(start, key, python != 0);
    errno = saved;
    return stack;
}

struct callers stack_take_for_launch(uintptr_t hint) {
    const struct stack *stack = stack_take(hint);
    return (struct callers){stack, autograd_note_launch(stack)};
}
