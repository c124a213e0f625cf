/* Takes the calling thread's stack, native and Python, and keeps one copy of each distinct stack.
 *
 * Stacks and frames never change and are never freed, so any thread may keep and read them. */
#ifndef DEVLOG_STACK_STACK_H
#define DEVLOG_STACK_STACK_H

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

/* Once a process has this many distinct stacks or frames, new stacks are unknown. */
#define STACK_MOST_STACKS 32768U
#define STACK_MOST_FRAMES 65536U
#define STACK_MOST_DEPTH 192U

/* The strings are empty where they are unknown. */
struct stack_frame {
    uint32_t id; /* It is below STACK_MOST_FRAMES. */
    bool is_python;
    uint32_t line;
    uint32_t address; /* For a native frame: the address of the call in `binary`. */
    const char *function;
    const char *file;
    const char *binary;
};

struct stack {
    uint32_t id; /* It is below STACK_MOST_STACKS. */
    uint32_t depth;
    const struct stack_frame *frames[]; /* The innermost is first. */
};

/* Either may be NULL. */
struct callers {
    const struct stack *stack;
    const struct stack *forward; /* In PyTorch's backward pass: the stack of the forward operator. */
};

/* Takes this thread's stack. A stack that has been seen from the same place costs no lock and no system call. A new one
 * is unwound and named there and then, which may take the loader's lock and read files, so the caller holds no lock.
 * `hint` is anything that tends to tell callers apart, such as the kernel. It leaves errno alone. */
const struct stack *stack_take(uintptr_t hint);

/* The same for a kernel's launch, which also ties PyTorch's backward kernels to their forward operators. */
struct callers stack_take_for_launch(uintptr_t hint);

/* Call this when a library may be about to be unloaded, since another may then get its addresses. */
void stack_expect_unload(void);

/* Adds a traceback of every Python thread, or nothing if there is no known Python. It reads their frames without the
 * GIL, as faulthandler does, so call it only when the process is about to end. */
void stack_add_python_threads(struct buffer *text);

#endif
