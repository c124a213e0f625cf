/* Runs the DWARF line programs (versions 2 to 4) that ptxas writes. */
#include "inspect/line_table.h"

enum standard_opcode {
    LINE_EXTENDED = 0,
    LINE_COPY = 1,
    LINE_ADVANCE_PC = 2,
    LINE_ADVANCE_LINE = 3,
    LINE_SET_FILE = 4,
    LINE_CONST_ADD_PC = 8,
    LINE_FIXED_ADVANCE_PC = 9
};

enum extended_opcode { LINE_END_SEQUENCE = 1, LINE_SET_ADDRESS = 2, LINE_INLINED_CALL = 0x90, LINE_SET_NAME = 0x91 };

#define MAX_FILES 16384U

struct row {
    uint32_t offset;
    uint32_t file; /* An index in `files` plus one. It is 0 in a row that ends a sequence. */
    uint32_t line;
    uint32_t caller; /* The index in `rows` of the call's row plus one, or 0 if this row was not inlined. */
    uint32_t name;   /* Where the inlined function's symbol is in .debug_str. */
};

struct file {
    const char *directory;
    const char *name;
    uint64_t bytes;
};

/* Reading past the end gives zeroes and leaves `at` beyond `size`. */
struct cursor {
    struct bytes bytes;
    size_t at;
};

/* One line program, and the state of the machine that runs it. */
struct unit {
    struct line_table *table;
    uint64_t code_address;
    uint64_t code_bytes;
    size_t most_bytes;

    struct cursor header; /* It is at the list of directories. */
    struct bytes operand_counts;
    uint32_t instruction_bytes;
    int32_t line_base;
    uint32_t line_range;
    uint32_t opcode_base;

    bool files_read;
    size_t first_file;
    size_t file_count;
    uint32_t name_base;

    uint64_t address;
    uint64_t file;
    uint32_t line;
    uint64_t caller;
    uint32_t name;
    size_t first_row; /* Where this sequence starts in `rows`. */
    bool begun;
    bool wanted;
};

static bool is_over(const struct cursor *cursor) {
    return cursor->at >= cursor->bytes.size;
}

static uint64_t take(struct cursor *cursor, size_t size) {
    cursor->at += size;
    return bytes_number(cursor->bytes, cursor->at - size, size);
}

static uint32_t take_byte(struct cursor *cursor) {
    const size_t at = cursor->at++;
    return at < cursor->bytes.size ? cursor->bytes.start[at] : 0;
}

static uint64_t take_leb128(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint32_t byte = take_byte(cursor);
        value |= (uint64_t)(byte & 0x7fU) << shift;
        if (byte < 0x80)
            return is_signed && byte >= 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
    }
    return value;
}

static struct cursor take_part(struct cursor *cursor, uint64_t size) {
    const struct bytes part = bytes_part(cursor->bytes, cursor->at, size);
    cursor->at = part.size == size ? cursor->at + size : cursor->bytes.size + 1;
    return (struct cursor){part, 0};
}

static const char *take_string(struct cursor *cursor) {
    const char *text = bytes_string(cursor->bytes, cursor->at);
    cursor->at += strlen(text) + 1;
    return text;
}

static void read_files(struct unit *unit) {
    struct buffer *files = &unit->table->files;
    struct buffer directories = {0};
    for (const char *text; *(text = take_string(&unit->header)) != '\0' && directories.size < MAX_FILES * sizeof text;)
        buffer_add(&directories, (const void *)&text, sizeof text);
    unit->first_file = ITEM_COUNT(struct file, *files);
    for (const char *name; *(name = take_string(&unit->header)) != '\0';) {
        const uint64_t directory = take_leb128(&unit->header, false) - 1;
        (void)take_leb128(&unit->header, false); /* This is the file's time. */
        const uint64_t bytes = take_leb128(&unit->header, false);
        const bool has_directory = directory < ITEM_COUNT(const char *, directories) && name[0] != '/';
        const struct file file = {has_directory ? ITEMS(const char *, directories)[directory] : "", name, bytes};
        if (ITEM_COUNT(struct file, *files) < MAX_FILES)
            buffer_add(files, &file, sizeof file);
    }
    unit->file_count = directories.failed ? 0 : ITEM_COUNT(struct file, *files) - unit->first_file;
    unit->name_base = (uint32_t)take(&unit->header, 4); /* A linker adds this when it joins several .debug_str. */
    unit->files_read = true;
    buffer_free(&directories);
}

static void begin_sequence(struct unit *unit) {
    unit->address = unit->caller = unit->name = 0;
    unit->file = unit->line = 1;
    unit->first_row = ITEM_COUNT(struct row, unit->table->rows);
    unit->begun = unit->wanted = false;
}

static void drop_sequence(struct unit *unit) {
    unit->table->rows.size = unit->first_row * sizeof(struct row);
    unit->wanted = false;
}

static void add_row(struct unit *unit, bool ends) {
    struct buffer *rows = &unit->table->rows;
    const uint64_t offset = unit->address - unit->code_address;
    if (!unit->begun)
        unit->wanted = offset < unit->code_bytes;
    unit->begun = true;
    if (!unit->wanted)
        return;
    if (!unit->files_read)
        read_files(unit);
    const size_t count = ITEM_COUNT(struct row, *rows);
    const struct row row = {
        .offset = (uint32_t)offset,
        .file = ends || unit->file - 1 >= unit->file_count ? 0 : (uint32_t)(unit->first_file + unit->file),
        .line = unit->line,
        .caller = unit->caller == 0 || ends ? 0 : (uint32_t)(unit->first_row + unit->caller),
        .name = unit->name_base + unit->name};
    const bool in_order = count == unit->first_row || ITEMS(struct row, *rows)[count - 1].offset <= offset;
    buffer_add(rows, &row, sizeof row);
    if (offset > UINT32_MAX || !in_order || (!ends && unit->caller > count - unit->first_row) ||
        rows->size > unit->most_bytes || rows->failed)
        drop_sequence(unit);
}

static void run_extended(struct unit *unit, struct cursor *program) {
    struct cursor operands = take_part(program, take_leb128(program, false));
    switch (take_byte(&operands)) {
    case LINE_END_SEQUENCE:
        add_row(unit, true);
        begin_sequence(unit);
        break;
    case LINE_SET_ADDRESS:
        unit->address = take(&operands, 8);
        break;
    case LINE_INLINED_CALL:
        unit->caller = take_leb128(&operands, false);
        unit->name = (uint32_t)take_leb128(&operands, false);
        break;
    case LINE_SET_NAME:
        unit->name = (uint32_t)take_leb128(&operands, false);
        break;
    default:
        break;
    }
}

static void run_opcode(struct unit *unit, struct cursor *program) {
    const uint32_t opcode = take_byte(program);
    if (opcode >= unit->opcode_base) {
        const uint32_t step = opcode - unit->opcode_base;
        unit->address += (uint64_t)(step / unit->line_range) * unit->instruction_bytes;
        unit->line += (uint32_t)unit->line_base + step % unit->line_range;
        add_row(unit, false);
        return;
    }
    switch (opcode) {
    case LINE_EXTENDED:
        run_extended(unit, program);
        break;
    case LINE_COPY:
        add_row(unit, false);
        break;
    case LINE_ADVANCE_PC:
        unit->address += take_leb128(program, false) * unit->instruction_bytes;
        break;
    case LINE_ADVANCE_LINE:
        unit->line += (uint32_t)take_leb128(program, true);
        break;
    case LINE_SET_FILE:
        unit->file = take_leb128(program, false);
        break;
    case LINE_CONST_ADD_PC:
        unit->address += (uint64_t)((255 - unit->opcode_base) / unit->line_range) * unit->instruction_bytes;
        break;
    case LINE_FIXED_ADVANCE_PC:
        unit->address += take(program, 2);
        break;
    default:
        for (uint64_t left = bytes_number(unit->operand_counts, opcode - 1, 1); left > 0 && !is_over(program); left--)
            (void)take_leb128(program, false);
    }
}

static void run_unit(struct unit *unit, struct cursor program) {
    const uint64_t version = take(&program, 2);
    struct cursor header = take_part(&program, take(&program, 4));
    unit->instruction_bytes = take_byte(&header);
    header.at += version >= 4 ? 2 : 1;
    unit->line_base = (int32_t)(take_byte(&header) ^ 0x80U) - 0x80;
    unit->line_range = take_byte(&header);
    unit->opcode_base = take_byte(&header);
    if (version < 2 || version > 4 || unit->line_range == 0 || unit->opcode_base == 0)
        return;
    unit->operand_counts = take_part(&header, unit->opcode_base - 1).bytes;
    unit->header = header;
    begin_sequence(unit);
    while (!is_over(&program))
        run_opcode(unit, &program);
    drop_sequence(unit); /* Nothing says how far the last row of an unfinished sequence reaches. */
}

void line_table_read(struct line_table *table, struct bytes program, struct bytes names, uint64_t address,
                     uint64_t bytes, size_t most_bytes) {
    table->names = names;
    for (struct cursor all = {program, 0}; !is_over(&all);) {
        struct unit unit = {.table = table, .code_address = address, .code_bytes = bytes, .most_bytes = most_bytes};
        run_unit(&unit, take_part(&all, take(&all, 4)));
    }
}

void line_table_free(struct line_table *table) {
    buffer_free(&table->rows);
    buffer_free(&table->files);
}

size_t line_table_find(const struct line_table *table, uint64_t offset, struct source_line *lines, size_t most) {
    const struct row *rows = ITEMS(const struct row, table->rows);
    size_t next = 0;
    for (size_t i = 1; i < ITEM_COUNT(struct row, table->rows) && next == 0; i++)
        if (rows[i - 1].offset <= offset && offset < rows[i].offset && rows[i - 1].file != 0)
            next = i;
    size_t count = 0;
    for (; next != 0 && rows[next - 1].file != 0 && count < most; next = rows[next - 1].caller) {
        const struct row *row = &rows[next - 1];
        const struct file *file = &ITEMS(const struct file, table->files)[row->file - 1];
        lines[count++] = (struct source_line){file->directory, file->name, file->bytes, row->line,
                                              row->caller != 0 ? bytes_string(table->names, row->name) : NULL};
    }
    return count;
}
