/* Reads the frames of CPython 3.10 to 3.14, without the GIL. With any other Python, or none, there are no frames.
 *
 * A thread's own frames can't change while it is in a call to C, and they keep alive all that is read of them. */
#ifndef DEVLOG_STACK_PYTHON_H
#define DEVLOG_STACK_PYTHON_H

#include "stack/stack.h"

#define PYTHON_MOST_DEPTH 112U

/* Looks for the interpreter, unless it has been found. It takes the loader's lock. */
void python_find(void);

/* A hash that stands for this thread's frames and their lines, or 0 if it has none. It takes no lock. */
uint64_t python_hash(void);

/* Stores this thread's frames, innermost first, and returns how many. The caller holds the room's lock, and
 * python_hash has just given something other than 0. */
uint32_t python_frames(const struct stack_frame *frames[PYTHON_MOST_DEPTH]);

#endif
