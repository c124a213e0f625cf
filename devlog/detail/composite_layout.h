/* Declares how arrays and structs lie in a ring. docs/ring-format.md explains it. Like layout.h, this file is an ABI,
 * and is both C11 and C++17. */
#ifndef DEVLOG_DETAIL_COMPOSITE_LAYOUT_H
#define DEVLOG_DETAIL_COMPOSITE_LAYOUT_H

#include "layout.h"

/* A site with composite arguments has one more string after its format. For each of them it holds the argument's size
 * in words, the length of its shape, and that shape. Every number is in decimal, and ends in a comma. A shape starts
 * with one of these letters. */
enum devlog_shape_letter {
    DEVLOG_SHAPE_SCALAR = 'v', /* A type byte and a size in bytes follow. */
    DEVLOG_SHAPE_TEXT = 't',   /* A size in bytes follows. The text ends there, or at a NUL. */
    DEVLOG_SHAPE_ARRAY = 'a',  /* A count and the elements' shape follow. Elements have no padding between them. */
    DEVLOG_SHAPE_STRUCT = 's', /* A count, two counted strings and each field's shape follow. The strings are the type's
                                * name and the fields' expressions. Each field takes whole words. */
    DEVLOG_SHAPE_LIST = 'l',   /* This and a matrix are sequences. The elements' shape follows. */
    DEVLOG_SHAPE_MATRIX = 'm'
};

#define DEVLOG_MAX_SHAPE_DEPTH 12U

/* A sequence has a length that is known only at run time. Its words in an entry are the number of bytes that were sent,
 * and then a list's length in two halves, or a matrix's rows and columns. The bytes are in continuations. */
#define DEVLOG_SEQUENCE_WORDS 3U
#define DEVLOG_MAX_SEQUENCE_BYTES 524288U /* All the sequences of one record send no more than this. */

/* Continuations directly follow an entry of one record, under the same ticket. Each holds bytes of one sequence. */
struct devlog_continuation {
    devlog_u32 check; /* devlog_entry_check, with `bytes` for the lanes. The sum is that of one record. */
    devlog_u32 place; /* devlog_place of its own position and DEVLOG_SITE_CONTINUATION. */
    devlog_u32 count; /* The high half of a ticket for its position, which counts the record that it continues. */
    devlog_u32 bytes; /* How many bytes follow. They are whole units, and the last of a sequence may be padding. */
};
DEVLOG_SIZE_IS(devlog_continuation, 16);

#define DEVLOG_SITE_CONTINUATION DEVLOG_SITE_MASK /* No site has this number. */
#define DEVLOG_MAX_CONTINUATION_BYTES 4080U

DEVLOG_INLINE DEVLOG_CONSTEXPR devlog_u32 devlog_continuation_units(devlog_u32 bytes) {
    return (DEVLOG_UNIT_BYTES + bytes + 63U) / 64U * DEVLOG_LINE_UNITS;
}

#endif
