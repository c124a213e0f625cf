/* Reads a launch's arguments as values of their types, and finds the pointers among them. */
#include "report/arguments.h"

bool launch_facts_read(struct launch_facts *facts, const struct ring *ring, const struct launch *launch) {
    facts->ring = ring;
    facts->launch = launch;
    facts->history = memory_history_of(ring);
    const bool known = origin_read(ring, launch, &facts->origin);
    facts->has_types =
        facts->origin.has_arguments && kernel_name_types(launch->name, facts->types, facts->origin.parameter_count);
    return known;
}

/* Returns the enum devlog_scalar of a type as the demangler writes it, or DEVLOG_SCALAR_NONE. */
static uint8_t scalar_of(struct name_part type, uint32_t bytes) {
    static const struct {
        const char *name;
        uint8_t bytes;
        uint8_t scalar;
    } scalars[] = {{"bool", 1, DEVLOG_SCALAR_BOOL},
                   {"char", 1, DEVLOG_SCALAR_I64},
                   {"signed char", 1, DEVLOG_SCALAR_I64},
                   {"unsigned char", 1, DEVLOG_SCALAR_U64},
                   {"short", 2, DEVLOG_SCALAR_I64},
                   {"unsigned short", 2, DEVLOG_SCALAR_U64},
                   {"int", 4, DEVLOG_SCALAR_I64},
                   {"unsigned int", 4, DEVLOG_SCALAR_U64},
                   {"long", 8, DEVLOG_SCALAR_I64},
                   {"unsigned long", 8, DEVLOG_SCALAR_U64},
                   {"long long", 8, DEVLOG_SCALAR_I64},
                   {"unsigned long long", 8, DEVLOG_SCALAR_U64},
                   {"float", 4, DEVLOG_SCALAR_F32},
                   {"double", 8, DEVLOG_SCALAR_F64},
                   {"__half", 2, DEVLOG_SCALAR_F16},
                   {"c10::Half", 2, DEVLOG_SCALAR_F16},
                   {"__nv_bfloat16", 2, DEVLOG_SCALAR_BF16},
                   {"c10::BFloat16", 2, DEVLOG_SCALAR_BF16}};
    if (type.bytes == 0)
        return bytes <= 8 && (bytes & (bytes - 1)) == 0 && bytes > 0 ? DEVLOG_SCALAR_I64 : DEVLOG_SCALAR_NONE;
    if (bytes == 8 && type.text[type.bytes - 1] == '*')
        return DEVLOG_SCALAR_POINTER;
    for (size_t i = 0; i < sizeof scalars / sizeof *scalars; ++i) {
        if (scalars[i].bytes == bytes && strlen(scalars[i].name) == type.bytes &&
            memcmp(scalars[i].name, type.text, type.bytes) == 0)
            return scalars[i].scalar;
    }
    return DEVLOG_SCALAR_NONE;
}

static struct target target_of(const struct launch_facts *facts, uint64_t address) {
    return memory_history_find(facts->history, address, &facts->origin.times);
}

/* Smaller numbers are sizes and flags, and the search for them is spared. */
static bool points_to_something(const struct launch_facts *facts, uint64_t word, struct target *target) {
    if (word >> 32 == 0 || word >> 57 != 0)
        return false;
    *target = target_of(facts, word);
    return target->state != TARGET_UNKNOWN;
}

struct argument launch_facts_argument(const struct launch_facts *facts, uint32_t index) {
    const struct ring_parameter place = facts->origin.parameters[index];
    struct argument argument = {.offset = place.offset,
                                .bytes = place.bytes,
                                .data = facts->origin.arguments + place.offset,
                                .type = facts->has_types ? facts->types[index] : (struct name_part){"", 0}};
    argument.value = (struct value){.scalar = scalar_of(argument.type, argument.bytes), .components = 1};
    argument.is_aggregate = argument.value.scalar == DEVLOG_SCALAR_NONE;
    if (argument.is_aggregate)
        return argument;
    uint64_t *bits = argument.value.bits;
    memcpy(bits, argument.data, argument.bytes);
    if (argument.value.scalar == DEVLOG_SCALAR_I64 && argument.bytes < 8 && *bits >> (8 * argument.bytes - 1) != 0)
        *bits |= UINT64_MAX << 8 * argument.bytes;
    if (argument.type.bytes == 0 && points_to_something(facts, *bits, &(struct target){0}))
        argument.value.scalar = DEVLOG_SCALAR_POINTER;
    argument.is_pointer = argument.value.scalar == DEVLOG_SCALAR_POINTER;
    return argument;
}

bool argument_next_pointer(const struct launch_facts *facts, const struct argument *argument,
                           struct argument_pointer *pointer) {
    while ((argument->is_pointer || argument->is_aggregate) && pointer->next_offset + 8 <= argument->bytes) {
        pointer->offset = pointer->next_offset;
        pointer->next_offset += 8;
        memcpy(&pointer->address, argument->data + pointer->offset, 8);
        if (argument->is_pointer)
            pointer->target = target_of(facts, pointer->address);
        if (argument->is_pointer || points_to_something(facts, pointer->address, &pointer->target))
            return true;
    }
    return false;
}
