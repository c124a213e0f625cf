/* Decodes the shapes of a site's composite arguments: its arrays, structs and sequences. */
#ifndef DEVLOG_RING_SHAPE_H
#define DEVLOG_RING_SHAPE_H

#include <devlog/detail/composite_layout.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHAPE_NAME_BYTES 64U /* A longer name is cut, since it is shown again for each element of an array. */

/* A node in a tree of shapes. The nodes lie in one array, where each is followed by all those under it. */
struct value_shape {
    enum devlog_shape_letter kind;
    uint8_t scalar; /* This and `components` are those of a scalar's type byte. */
    uint8_t components;
    uint32_t bytes;  /* The size of a value, which is never 0. For a sequence, it is that of one element. */
    uint32_t count;  /* An array's elements, or a struct's fields. */
    uint32_t offset; /* Where a field starts in its struct. */
    uint32_t nodes;  /* This node and all those under it. */
    char type_name[SHAPE_NAME_BYTES];  /* A struct's name, or "". This and the next are users' text. */
    char field_name[SHAPE_NAME_BYTES]; /* A field's name, or "" in a tuple. */
};

/* The shape of an array's or a sequence's elements, or of a struct's first field. */
static inline const struct value_shape *shape_inner(const struct value_shape *shape) {
    return shape + 1;
}

static inline const struct value_shape *shape_next_field(const struct value_shape *field) {
    return field + field->nodes;
}

static inline bool shape_is_sequence(const struct value_shape *shape) {
    return shape != NULL && (shape->kind == DEVLOG_SHAPE_LIST || shape->kind == DEVLOG_SHAPE_MATRIX);
}

/* Whether this build knows a type byte as a number, or as a vector of numbers. */
bool shape_knows_number(uint32_t type);

struct buffer;

/* Reads one argument's size and shape from `*text`, and moves past them. It adds the shape's nodes to `nodes`, or none
 * if this build doesn't understand the shape. Returns false if even the size can't be read. */
bool shape_read(const char **text, uint32_t *words, struct buffer *nodes);

#endif
