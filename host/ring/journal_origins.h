/* Reads who made a launch, and with which arguments. These calls take no lock, and trust nothing in the ring. */
#ifndef DEVLOG_RING_JOURNAL_ORIGINS_H
#define DEVLOG_RING_JOURNAL_ORIGINS_H

#include "ring/journal.h"
#include "ring/memory_history.h"

/* The stacks are offsets for origin_stack. They are 0 where they are unknown. */
struct origin {
    uint32_t stack; /* For a graph's node, this is the stack that captured it or added it. */
    uint32_t forward_stack;
    uint32_t replay_stack; /* For a graph's node, the stack that launched the graph. */
    struct memory_times times;
    bool has_arguments;
    uint32_t parameter_count;
    struct ring_parameter parameters[RING_MAX_PARAMETERS]; /* Each lies within the arguments that were read. */
    uint8_t arguments[RING_MAX_ARGUMENT_BYTES];
};

/* Returns false, with no stacks or arguments, if the ring never had the launch's origin or has dropped it. */
bool origin_read(const struct ring *ring, const struct launch *launch, struct origin *origin);

/* Whether two launches or nodes are known to have been made from the same stack. */
bool origin_has_same_stack(const struct ring *ring, const struct launch *one, const struct launch *other);

enum origin_match { ORIGIN_DIFFERS, ORIGIN_UNKNOWN, ORIGIN_MATCHES };

/* Says whether a launch or a node has these arguments, which are laid out as in the kernel's constant bank. */
enum origin_match origin_has_arguments(const struct ring *ring, const struct launch *launch, const void *arguments,
                                       size_t bytes);

/* The strings are users' text in the ring's heap. They are empty where they are unknown. */
struct host_frame {
    const char *function;
    const char *file;
    const char *binary;
    uint32_t line;
    uint32_t address;
    bool is_python;
};

/* Stores the frames of a stack, innermost first, and returns how many there are. */
size_t origin_stack(const struct ring *ring, uint32_t stack, struct host_frame frames[RING_MAX_FRAMES]);

#endif
