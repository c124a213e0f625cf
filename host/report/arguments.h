/* Reads a launch's arguments as values of their types, and finds the pointers among them. */
#ifndef DEVLOG_REPORT_ARGUMENTS_H
#define DEVLOG_REPORT_ARGUMENTS_H

#include "report/kernel_name.h"
#include "ring/journal_origins.h"
#include "ring/record.h"

/* All that a ring has on who made one launch, and with what. It is large, and belongs to one thread. */
struct launch_facts {
    const struct ring *ring;
    const struct launch *launch;
    struct memory_history history;
    bool has_types;
    struct name_part types[RING_MAX_PARAMETERS];
    struct origin origin;
};

/* Returns false if the ring has nothing on the launch. The ring and the launch must outlive the facts. */
bool launch_facts_read(struct launch_facts *facts, const struct ring *ring, const struct launch *launch);

struct argument {
    uint32_t offset;
    uint32_t bytes;
    const uint8_t *data;
    struct name_part type; /* It is empty if the kernel's name doesn't give it. */
    bool is_pointer;
    bool is_aggregate; /* It is not known to be one number or one pointer, so `value` is not set. */
    struct value value;
};

/* `index` is below origin.parameter_count. Without a type, an argument of up to 8 bytes is read as a signed integer, or
 * as a pointer if it points to something. */
struct argument launch_facts_argument(const struct launch_facts *facts, uint32_t index);

/* A pointer that is an argument, or lies within one. */
struct argument_pointer {
    uint32_t offset; /* Where it is within its argument. */
    uint32_t next_offset;
    uint64_t address;
    struct target target;
};

/* Steps through an argument's pointers, from a zeroed `pointer`. Within a structure, whose members are unknown, a
 * pointer is any aligned word that points to something. */
bool argument_next_pointer(const struct launch_facts *facts, const struct argument *argument,
                           struct argument_pointer *pointer);

#endif
