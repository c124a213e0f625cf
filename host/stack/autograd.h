/* Ties a kernel of PyTorch's backward pass to the forward operator that it differentiates.
 *
 * Autograd numbers each node as it makes it, just before the operator launches its kernels. So the first launch after a
 * new number has that operator's stack, and the node that the backward pass is running gives the number back. */
#ifndef DEVLOG_STACK_AUTOGRAD_H
#define DEVLOG_STACK_AUTOGRAD_H

#include "stack/stack.h"

/* Looks for PyTorch, unless it has been found. It takes the loader's lock. */
void autograd_find(void);

/* Notes this thread's launch, whose stack may be NULL. Returns the forward operator's stack if the launch is part of a
 * backward pass and that stack is known, and otherwise NULL. It takes no lock. */
const struct stack *autograd_note_launch(const struct stack *stack);

#endif
