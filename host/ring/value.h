/* One argument of a record: a number, a vector, a string, or a composite of those. These calls keep no state. */
#ifndef DEVLOG_RING_VALUE_H
#define DEVLOG_RING_VALUE_H

#include "base/buffer.h"
#include "ring/shape.h"

__extension__ typedef unsigned __int128 unsigned_128;

struct value {
    /* An enum devlog_scalar. A short string becomes DEVLOG_SCALAR_STRING, and FP8 becomes the DEVLOG_SCALAR_F32 that
     * it equals. DEVLOG_SCALAR_COMPOSITE is a list or a struct. */
    uint8_t scalar;
    /* A vector's components. It is 1 for a 128-bit integer, whose halves are bits[0] and bits[1]. It is 2 for a whole
     * matrix, and 0 for any other composite. */
    uint8_t components;
    bool cut;         /* The string was longer than the writer keeps. */
    bool unknown;     /* This build doesn't know the type. The value is then a string that shows its bytes. */
    uint32_t length;  /* A string's bytes, or the columns of a matrix. */
    const char *text; /* A string's bytes, which don't end in NUL. It is NULL if the program logged a null pointer. */
    union {
        uint64_t bits[4]; /* Integers are widened by their own sign. Floating types keep their own bits. */
        struct composite {
            const struct value_shape *shape;
            const uint8_t *bytes;
            uint32_t size;  /* How many bytes are at hand. In a sequence, they may end before its elements do. */
            uint32_t sent;  /* How many the writer sent. Those past `size` were lost. */
            uint64_t count; /* Its elements, rows or fields, whether or not they are at hand. */
        } of;
    };
};

static inline bool value_is_composite(const struct value *value) {
    return value->scalar == DEVLOG_SCALAR_COMPOSITE;
}

static inline bool value_is_struct(const struct value *value) {
    return value_is_composite(value) && value->of.shape->kind == DEVLOG_SHAPE_STRUCT;
}

/* Whether it is a struct whose fields have names. A tuple's have none. */
static inline bool value_has_names(const struct value *value) {
    return value_is_struct(value) && shape_inner(value->of.shape)->field_name[0] != '\0';
}

static inline bool value_is_matrix(const struct value *value) {
    return value_is_composite(value) && value->of.shape->kind == DEVLOG_SHAPE_MATRIX && value->components == 2;
}

/* Whether a composite has parts beyond the `shown` ones. A matrix with no columns has nothing to show. */
static inline bool value_has_more(const struct value *value, uint64_t shown) {
    return shown < value->of.count && !(value_is_matrix(value) && value->length == 0);
}

static inline bool value_has_128_bits(const struct value *value) {
    return value->scalar == DEVLOG_SCALAR_I128 || value->scalar == DEVLOG_SCALAR_U128;
}

bool value_is_floating(const struct value *value);
bool value_is_signed(const struct value *value);

/* Gives one component of an integer, widened by its own sign. */
unsigned_128 value_integer(const struct value *value, unsigned component);

/* Converts one component of any number to a double. */
double value_double(const struct value *value, unsigned component);

/* Makes a number from its type and its words, which need not be aligned. */
struct value value_of_words(unsigned scalar, unsigned components, const uint8_t *words);

/* Makes a value that is not a sequence. It points into `bytes`. */
struct value value_of_shape(const struct value_shape *shape, const uint8_t *bytes);

/* Makes a sequence from its words in the entry, and the `size` bytes of it that are at hand. */
struct value value_of_sequence(const struct value_shape *shape, const uint32_t words[DEVLOG_SEQUENCE_WORDS],
                               const uint8_t *bytes, uint32_t size);

/* Steps through the parts of a composite that are at hand:
 *
 *   for (struct value_part part = {0}; value_next_part(value, &part);) */
struct value_part {
    struct value value;
    uint32_t done;                   /* How many parts have been given, this one included. */
    const struct value_shape *field; /* For a struct's field, its shape, which has its name. Otherwise it is NULL. */
};
bool value_next_part(const struct value *whole, struct value_part *part);

/* Counts a sequence's innermost elements. For any other value, all three are equal. */
struct value_extent {
    uint64_t elements; /* How many the program had. */
    uint64_t sent;     /* How many the writer sent. The rest were cut. */
    uint64_t present;  /* How many of those are at hand. The rest were lost. */
};
struct value_extent value_extent(const struct value *value);

/* Where a leaf is in a composite, from the inside out. */
struct value_path {
    const struct value_path *outer; /* NULL at the outermost step. */
    uint32_t index;
    const char *name; /* A field's name, or NULL. */
};

/* Calls `each` for every number, vector and string in a value that is at hand, in order, until it returns false. A
 * value that is not a composite is its own leaf, with a NULL path. Returns false if `each` did. */
typedef bool value_leaf_function(const struct value *leaf, const struct value_path *path, void *user);
bool value_visit_leaves(const struct value *value, value_leaf_function *each, void *user);

/* Adds a path as "[3][5].m". It holds users' text. */
void value_add_path(struct buffer *buffer, const struct value_path *path);

#endif
