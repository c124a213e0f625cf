/* Picks out of a stack the frames that its user wrote. */
#ifndef DEVLOG_REPORT_CALLERS_H
#define DEVLOG_REPORT_CALLERS_H

#include "ring/journal_origins.h"

struct stack_view {
    size_t count;
    struct host_frame frames[RING_MAX_FRAMES];
    const char *module;   /* The innermost PyTorch module's method, such as "Embedding.forward", or NULL. */
    bool is_in_allocator; /* The stack is in a framework's caching allocator, which carves its memory up further. */
};

/* Reads a stack, which may be 0, and leaves out the frames of CUDA, the interpreter and the frameworks. `kernel` names
 * the kernel that it launched, whose stub on the host goes too, or is "". */
void stack_view_read(struct stack_view *view, const struct ring *ring, uint32_t stack, const char *kernel);

#endif
