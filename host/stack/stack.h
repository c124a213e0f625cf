/* Takes the calling thread's stack, native and Python, and keeps one copy of each distinct stack.
 *
 * Stacks and frames never change and are never freed, so any thread may keep and read them. */
#ifndef DEVLOG_STACK_STACK_H
#define DEVLOG_STACK_STACK_H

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

#endif
