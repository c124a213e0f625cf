/* Writes a DEVLOG_TILE as a matrix with aligned columns. */
#include "render/tile.h"

#include "base/escape.h"
#include "render/conversion.h"
#include "render/digits.h"
#include "render/message.h"

#define ALIGNED_COLUMNS 8192U /* No two rows that a writer sends whole are longer. */
#define WIDEST_CELL 64U       /* A longer element sticks out, so that it doesn't pad all the others. */

/* Adds an element, escaped, and returns its length. */
static size_t add_cell(struct buffer *buffer, const struct value *cell) {
    const size_t start = buffer->size;
    message_add_value(buffer, cell);
    escape_text_from(buffer, start);
    return buffer->size - start;
}

/* Finds the width of each of the first columns. It borrows the end of `scratch`. */
static void measure(uint8_t widths[ALIGNED_COLUMNS], const struct value *matrix, struct buffer *scratch) {
    const size_t end = scratch->size;
    for (struct value_part row = {0}; value_next_part(matrix, &row);) {
        struct value_part cell = {0};
        for (size_t column = 0; column < ALIGNED_COLUMNS && value_next_part(&row.value, &cell); ++column) {
            const size_t length = add_cell(scratch, &cell.value);
            widths[column] = length <= WIDEST_CELL && length > widths[column] ? (uint8_t)length : widths[column];
            scratch->size = end;
        }
    }
}

static void add_row(struct buffer *buffer, const struct value *row, const uint8_t widths[ALIGNED_COLUMNS]) {
    struct value_part cell = {0};
    for (size_t column = 0; value_next_part(row, &cell); ++column) {
        const size_t start = buffer->size, length = add_cell(buffer, &cell.value);
        const size_t width = column < ALIGNED_COLUMNS ? widths[column] : 0;
        const size_t padding = 2 + (width > length ? width - length : 0);
        if (buffer_reserve(buffer, padding) == NULL)
            return;
        memmove(buffer->bytes + start + padding, buffer->bytes + start, length);
        memset(buffer->bytes + start, ' ', padding);
        buffer->size += padding;
    }
    if (cell.done < row->of.count) {
        buffer_add_text(buffer, "  ");
        conversion_add_missing(buffer, row, cell.done);
    }
}

bool tile_add(struct buffer *buffer, const struct devlog_record *record) {
    struct values values;
    record_values(record, &values);
    const struct value *matrix = &values.of[0];
    if (!value_is_composite(matrix) || value_is_struct(matrix))
        return false;
    const struct value_shape *inner = shape_inner(matrix->of.shape);
    if (!value_is_matrix(matrix) && inner->kind != DEVLOG_SHAPE_ARRAY)
        return false;
    const char *label = record->entry->site->arguments[0].name;
    escape_add_text(buffer, label, strlen(label));
    digits_add_after(buffer, " ", matrix->of.count);
    digits_add_after(buffer, " x ", value_is_matrix(matrix) ? matrix->length : inner->count);

    uint8_t widths[ALIGNED_COLUMNS] = {0};
    measure(widths, matrix, buffer);
    struct value_part row = {0};
    while (value_next_part(matrix, &row)) {
        buffer_add_char(buffer, '\n');
        add_row(buffer, &row.value, widths);
    }
    if (value_has_more(matrix, row.done)) {
        buffer_add_text(buffer, "\n  ");
        conversion_add_missing(buffer, matrix, row.done);
        buffer_add_text(buffer, " (rows)");
    }
    return true;
}
