/* Takes stacks as the library does, and gives them as text. */
#include "probe.h"

#include "base/clock.h"
#include "stack/stack.h"

#include <stdio.h>

static _Thread_local char text[1 << 16];

static const char *keep(struct buffer *lines) {
    (void)snprintf(text, sizeof text, "%s", buffer_text(lines));
    buffer_free(lines);
    return text;
}

static const char *describe(const struct stack *stack) {
    struct buffer lines = {0};
    for (uint32_t i = 0; stack != NULL && i < stack->depth; ++i) {
        const struct stack_frame *frame = stack->frames[i];
        buffer_printf(&lines, "%s|%s|%u|%s\n", frame->function, frame->file, frame->line,
                      frame->is_python ? "python" : "native");
    }
    return keep(&lines);
}

const char *probe_stack(void) {
    return describe(stack_take(0));
}

const char *probe_forward_stack(void) {
    return describe(stack_take_for_launch(0).forward);
}

const char *probe_python_threads(void) {
    struct buffer lines = {0};
    stack_add_python_threads(&lines);
    return keep(&lines);
}

double probe_time_ns(int count) {
    const int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < count; ++i)
        stack_take_for_launch(0);
    return (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / count;
}
