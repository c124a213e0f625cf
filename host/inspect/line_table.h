/* The source lines of one stretch of GPU code, with the calls that were inlined there.
 *
 * A cubin's .debug_line is a DWARF line program with one addition. Extended opcode 0x90 says that the rows after it
 * belong to an inlined function: it gives the number of the row that describes the call, and the function's name. */
#ifndef DEVLOG_INSPECT_LINE_TABLE_H
#define DEVLOG_INSPECT_LINE_TABLE_H

#include "base/buffer.h"
#include "inspect/elf_file.h"

/* Zero it to begin. It points into the sections that it was read from. */
struct line_table {
    struct buffer rows;
    struct buffer files;
    struct bytes names;
};

struct source_line {
    const char *directory; /* It is empty if the compiler gave none. */
    const char *file;
    uint64_t file_bytes; /* The size that the file had when it was compiled, or 0. */
    uint32_t line;
    const char *inlined; /* The symbol of the inlined function that holds the line, or NULL in the outermost. */
};

/* Reads the rows for `bytes` bytes of code at `address`, from an untrusted .debug_line and .debug_str. Damage, or more
 * than `most_bytes` of rows, leaves the table without the lines concerned. */
void line_table_read(struct line_table *table, struct bytes program, struct bytes names, uint64_t address,
                     uint64_t bytes, size_t most_bytes);
void line_table_free(struct line_table *table);

/* Gives the line of the instruction at an offset in that code, and then the line of each call that it was inlined
 * through. It returns how many lines it gave, which is at most `most`. */
size_t line_table_find(const struct line_table *table, uint64_t offset, struct source_line *lines, size_t most);

#endif
