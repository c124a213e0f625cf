/* Gathers a dataset's records into columns, for to_pandas. devlog/_frame.py declares the same structs.
 *
 * A table belongs to one thread, and must be freed before its dataset is closed. */
#ifndef DEVLOG_PYTHON_TABLE_H
#define DEVLOG_PYTHON_TABLE_H

#include "python/dataset.h"

/* What the rows of one entry share. A loss has one row. */
struct table_entry {
    int64_t time_ns;
    uint64_t seq;
    uint64_t count;
    uint64_t grid_id;
    uint64_t launch;
    uint32_t rows;
    uint32_t group; /* An index in the table's groups. */
    uint32_t block[3];
    uint32_t graph;
    uint32_t node;
    uint32_t replay;
};
_Static_assert(sizeof(struct table_entry) == 72, "table_entry");

/* The rows of one statement in one ring, or of one ring's losses. */
struct table_group {
    struct buffer first;   /* The first record, as exact JSON. */
    struct buffer scalars; /* A byte for each argument: its enum devlog_scalar if it is one number, and otherwise 0. */
    struct buffer
        numbers;         /* For each row, 8 bytes for each such number: a double, or an integer widened by its sign. */
    struct buffer lines; /* If any argument is not one number, a line of exact JSON for each row. */
};

struct table {
    struct buffer entries;      /* Each is a struct table_entry. */
    struct buffer groups;       /* Each is a struct table_group. */
    struct buffer threads;      /* Three uint16_t for each row: its threadIdx. */
    struct buffer messages;     /* The rows' messages, one after another. They need not be valid UTF-8. */
    struct buffer message_ends; /* A zero, and then an int64_t for each row: where its message ends. */
};

/* Reads the rest of the dataset into a zeroed table. Returns false if memory ran out. Free the table either way. */
DEVLOG_API bool table_read(struct table *table, struct dataset *dataset, bool with_messages);
DEVLOG_API void table_free(struct table *table);

#endif
