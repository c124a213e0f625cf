/* Gathers a dataset's records into columns, for to_pandas. devlog/_frame.py declares the same structs.
 *
 * A table belongs to one thread, and must be freed before its dataset is closed. */
#ifndef DEVLOG_PYTHON_TABLE_H
#define DEVLOG_PYTHON_TABLE_H

#include "python/dataset.h"

/* The fields that seldom change, for a run of rows. A loss is a run of one row. */
struct table_run {
    uint64_t rows;
    uint64_t lost;
    uint64_t grid_id;
    uint64_t launch;
    uint32_t graph;
    uint32_t node;
    uint32_t replay;
    uint32_t tid;
};
_Static_assert(sizeof(struct table_run) == 48, "table_run");

/* The rows of one statement in one ring, or of one ring's losses. */
struct table_group {
    size_t rows;
    struct buffer first;   /* The first record, as exact JSON. */
    struct buffer scalars; /* A byte for each argument: its enum devlog_scalar if it is one number, and otherwise 0. */
    struct buffer
        numbers;         /* For each row, 8 bytes for each such number: a double, or an integer widened by its sign. */
    struct buffer lines; /* If any argument is not one number, a line of exact JSON for each row. */
    struct buffer spans; /* For each row of a span, three int64_t: its duration, its SM and its warp. */
};

/* The caller may take a buffer's bytes, by zeroing the buffer, and must then free them. */
struct table {
    struct buffer runs;         /* Each is a struct table_run. */
    struct buffer groups;       /* Each is a struct table_group. */
    struct buffer group_of_row; /* A uint32_t for each row: an index in `groups`. */
    struct buffer times;        /* An int64_t for each row. */
    struct buffer seqs;         /* A uint64_t for each row. */
    struct buffer places;       /* Six uint32_t, blockIdx and threadIdx, for each row that a kernel wrote. */
    struct buffer messages;     /* The rows' messages, one after another. They need not be valid UTF-8. */
    struct buffer message_ends; /* A zero, and then an int64_t for each row: where its message ends. */
};

/* Reads the rest of the dataset into a zeroed table. Returns false if memory ran out. Free the table either way. */
DEVLOG_API bool table_read(struct table *table, struct dataset *dataset, bool with_messages);
DEVLOG_API void table_free(struct table *table);

#endif
