/* Takes stacks as the library does, and gives them as text: a line "FUNCTION|FILE|LINE|LANGUAGE" for each frame. */
#ifndef DEVLOG_TESTS_STACK_PROBE_H
#define DEVLOG_TESTS_STACK_PROBE_H

/* The text lasts until the thread's next call. */
const char *probe_stack(void);

/* Acts as a launch, and gives the forward operator's stack. */
const char *probe_forward_stack(void);

const char *probe_python_threads(void);

/* How many nanoseconds of this thread's time one launch's stacks take, over that many. */
double probe_time_ns(int count);

#endif
