/* Stores an inspection as a blob, and reads one back.
 *
 * A blob is "INSP" and then fields. A field is a tag byte, a size of three bytes, and that many bytes: a little-endian
 * number, a string, an array of fixed-size items, or the fields of a structure. A list repeats its tag. A field that
 * is zero or empty is left out, and a reader skips a tag that it doesn't know. So a tag never changes its meaning. */
#include "inspect/elf_file.h"
#include "inspect/inspection.h"

#define MAGIC "INSP"
#define MAGIC_BYTES 4U
#define FIELD_HEADER_BYTES 4U
#define MAX_TEXT_BYTES 4096U
#define SLACK_BYTES 256U /* This is kept for the numbers that follow the last list. */

enum field_kind { FIELD_PLAIN, FIELD_TEXT, FIELD_ARRAY, FIELD_STRUCT, FIELD_LIST };

struct field {
    uint8_t tag; /* A tag of 0 ends a table. */
    enum field_kind kind;
    size_t offset;
    size_t bytes;        /* The size of the member, or of one item of an array or a list. */
    size_t count_offset; /* Where an array's or a list's count is. */
    const struct field *fields;
};

#define MEMBER(type, member) (((struct type *)NULL)->member)
#define PLAIN(tag, type, member)                                                                                       \
    { tag, FIELD_PLAIN, offsetof(struct type, member), sizeof MEMBER(type, member), 0, NULL }
#define TEXT(tag, type, member)                                                                                        \
    { tag, FIELD_TEXT, offsetof(struct type, member), 0, 0, NULL }
#define STRUCT(tag, type, member, fields)                                                                              \
    { tag, FIELD_STRUCT, offsetof(struct type, member), 0, 0, fields }
#define ARRAY(tag, type, member, count)                                                                                \
    {                                                                                                                  \
        tag, FIELD_ARRAY, offsetof(struct type, member), sizeof *MEMBER(type, member), offsetof(struct type, count),   \
            NULL                                                                                                       \
    }
#define LIST(tag, type, member, count, fields)                                                                         \
    {                                                                                                                  \
        tag, FIELD_LIST, offsetof(struct type, member), sizeof *MEMBER(type, member), offsetof(struct type, count),    \
            fields                                                                                                     \
    }

static const struct field memory_fields[] = {
    PLAIN(1, inspected_memory, state),
    PLAIN(2, inspected_memory, base),
    PLAIN(3, inspected_memory, bytes),
    {0},
};

static const struct field frame_fields[] = {
    TEXT(1, inspected_frame, function),
    TEXT(2, inspected_frame, file),
    PLAIN(3, inspected_frame, line),
    PLAIN(4, inspected_frame, inlined),
    {0},
};

static const struct field place_fields[] = {
    PLAIN(1, inspected_place, offset),
    TEXT(2, inspected_place, text),
    LIST(3, inspected_place, frames, frame_count, frame_fields),
    {0},
};

static const struct field thread_fields[] = {
    PLAIN(1, inspected_thread, index),
    PLAIN(2, inspected_thread, has_address),
    PLAIN(3, inspected_thread, address),
    STRUCT(4, inspected_thread, memory, memory_fields),
    {0},
};

static const struct field pointer_fields[] = {
    PLAIN(1, inspected_pointer, argument),
    PLAIN(2, inspected_pointer, offset),
    PLAIN(3, inspected_pointer, derived),
    PLAIN(4, inspected_pointer, value),
    STRUCT(5, inspected_pointer, memory, memory_fields),
    {0},
};

static const struct field fault_fields[] = {
    PLAIN(1, inspected_fault, kind),
    PLAIN(2, inspected_fault, exception),
    PLAIN(3, inspected_fault, grid),
    PLAIN(4, inspected_fault, has_place),
    PLAIN(5, inspected_fault, has_warp),
    PLAIN(6, inspected_fault, block),
    PLAIN(7, inspected_fault, warp),
    PLAIN(8, inspected_fault, other_warps),
    PLAIN(9, inspected_fault, access),
    PLAIN(10, inspected_fault, space),
    PLAIN(11, inspected_fault, access_bytes),
    PLAIN(12, inspected_fault, settled),
    PLAIN(13, inspected_fault, call_depth),
    PLAIN(14, inspected_fault, stack_bytes),
    TEXT(15, inspected_fault, doubt),
    TEXT(16, inspected_fault, assertion),
    STRUCT(17, inspected_fault, pointer, pointer_fields),
    LIST(18, inspected_fault, threads, thread_count, thread_fields),
    STRUCT(19, inspected_fault, place, place_fields),
    PLAIN(20, inspected_fault, held_warps),
    STRUCT(21, inspected_fault, barrier, place_fields),
    {0},
};

static const struct field grid_fields[] = {
    TEXT(1, inspected_grid, kernel),
    TEXT(2, inspected_grid, symbol),
    PLAIN(3, inspected_grid, id),
    PLAIN(4, inspected_grid, context),
    PLAIN(5, inspected_grid, device),
    PLAIN(6, inspected_grid, grid),
    PLAIN(7, inspected_grid, block),
    PLAIN(8, inspected_grid, shared_bytes),
    PLAIN(9, inspected_grid, resident_blocks),
    PLAIN(10, inspected_grid, unbegun_blocks),
    PLAIN(11, inspected_grid, launch),
    PLAIN(12, inspected_grid, node),
    ARRAY(13, inspected_grid, arguments, argument_bytes),
    ARRAY(14, inspected_grid, parameters, parameter_count),
    {0},
};

static const struct field position_fields[] = {
    PLAIN(1, inspected_position, grid),
    PLAIN(2, inspected_position, at_barrier),
    PLAIN(3, inspected_position, warps),
    PLAIN(4, inspected_position, threads),
    PLAIN(5, inspected_position, warp_indices),
    PLAIN(6, inspected_position, blocks_in_all),
    STRUCT(7, inspected_position, place, place_fields),
    ARRAY(8, inspected_position, blocks, block_count),
    PLAIN(9, inspected_position, in_loop),
    {0},
};

static const struct field inspection_fields[] = {
    PLAIN(1, inspection, device),
    PLAIN(2, inspection, pci_bus),
    PLAIN(3, inspection, sm),
    TEXT(4, inspection, gpu),
    PLAIN(5, inspection, context),
    STRUCT(6, inspection, fault, fault_fields),
    LIST(7, inspection, grids, grid_count, grid_fields),
    LIST(8, inspection, positions, position_count, position_fields),
    PLAIN(9, inspection, unlisted_warps),
    {0},
};

static char *pointer_in(const char *object, const struct field *field) {
    char *pointer = NULL;
    memcpy((void *)&pointer, object + field->offset, sizeof pointer);
    return pointer;
}

static size_t count_in(const char *object, const struct field *field) {
    size_t count = 0;
    memcpy(&count, object + field->count_offset, sizeof count);
    return count;
}

static void set_pointer(char *object, const struct field *field, const void *pointer) {
    memcpy(object + field->offset, (const void *)&pointer, sizeof pointer);
}

static void add_field(struct buffer *blob, uint8_t tag, const void *bytes, size_t size) {
    const uint32_t header = tag | (uint32_t)size << 8;
    if (size != 0) {
        buffer_add(blob, &header, sizeof header);
        buffer_add(blob, bytes, size);
    }
}

/* The tables have no cycle, so these go four deep at most. NOLINTBEGIN(misc-no-recursion) */
static void add_fields(struct buffer *blob, size_t limit, const struct field *fields, const char *object);

/* Returns false, and adds nothing, if the structure would take the blob past its limit. */
static bool add_struct(struct buffer *blob, size_t limit, const struct field *field, const char *object) {
    const size_t start = blob->size;
    uint32_t header = 0;
    buffer_add(blob, &header, sizeof header);
    add_fields(blob, SIZE_MAX, field->fields, object);
    if (blob->failed || blob->size > limit) {
        blob->size = start;
        return false;
    }
    header = field->tag | (uint32_t)(blob->size - start - sizeof header) << 8;
    memcpy(blob->bytes + start, &header, sizeof header);
    return true;
}

static void add_fields(struct buffer *blob, size_t limit, const struct field *fields, const char *object) {
    for (const struct field *field = fields; field->tag != 0; field++) {
        const char *member = object + field->offset;
        size_t size = field->bytes;
        switch (field->kind) {
        case FIELD_PLAIN:
            while (size > 0 && member[size - 1] == 0)
                size--;
            add_field(blob, field->tag, member, size);
            break;
        case FIELD_TEXT:
            member = pointer_in(object, field);
            add_field(blob, field->tag, member, member != NULL ? strnlen(member, MAX_TEXT_BYTES) : 0);
            break;
        case FIELD_ARRAY:
            add_field(blob, field->tag, pointer_in(object, field), count_in(object, field) * size);
            break;
        case FIELD_STRUCT:
            (void)add_struct(blob, limit, field, member);
            break;
        case FIELD_LIST:
            for (size_t i = 0; i < count_in(object, field); i++)
                if (!add_struct(blob, limit, field, pointer_in(object, field) + i * size))
                    break;
            break;
        }
    }
}

/* Steps `*at` over one field. It fails at the end, or at a field that is cut short. */
static bool next_field(struct bytes fields, size_t *at, uint8_t *tag, struct bytes *body) {
    const uint32_t header = bytes_u32(fields, *at);
    if (fields.size - *at < FIELD_HEADER_BYTES + (size_t)(header >> 8))
        return false;
    *tag = (uint8_t)header;
    *body = bytes_part(fields, *at + FIELD_HEADER_BYTES, header >> 8);
    *at += FIELD_HEADER_BYTES + body->size;
    return true;
}

static bool read_fields(struct inspection *inspection, struct bytes stored, const struct field *fields, char *object);

/* `last` is the body of the last field with this tag, of which there are `count`. */
static bool read_items(struct inspection *inspection, struct bytes stored, const struct field *field, char *object,
                       struct bytes last, size_t count) {
    count = field->kind == FIELD_LIST ? count : last.size / field->bytes;
    char *items = count != 0 ? inspection_allocate(inspection, count * field->bytes) : NULL;
    if (items == NULL)
        return count == 0;
    set_pointer(object, field, items);
    memcpy(object + field->count_offset, &count, sizeof count);
    if (field->kind == FIELD_ARRAY) {
        memcpy(items, last.start, count * field->bytes);
        return true;
    }
    uint8_t tag = 0;
    struct bytes body;
    for (size_t at = 0, i = 0; next_field(stored, &at, &tag, &body);)
        if (tag == field->tag && !read_fields(inspection, body, field->fields, items + i++ * field->bytes))
            return false;
    return true;
}

static bool read_fields(struct inspection *inspection, struct bytes stored, const struct field *fields, char *object) {
    for (const struct field *field = fields; field->tag != 0; field++) {
        struct bytes last = {0};
        struct bytes body;
        size_t count = 0;
        size_t at = 0;
        for (uint8_t tag = 0; next_field(stored, &at, &tag, &body);) {
            last = tag == field->tag ? body : last;
            count += tag == field->tag;
        }
        bool good = at == stored.size;
        if (field->kind == FIELD_PLAIN && last.size != 0)
            memcpy(object + field->offset, last.start, last.size < field->bytes ? last.size : field->bytes);
        if (field->kind == FIELD_TEXT)
            set_pointer(object, field, inspection_keep(inspection, (const char *)last.start, last.size));
        if (field->kind == FIELD_STRUCT)
            good = good && read_fields(inspection, last, field->fields, object + field->offset);
        if (field->kind == FIELD_ARRAY || field->kind == FIELD_LIST)
            good = good && read_items(inspection, stored, field, object, last, count);
        if (!good)
            return false;
    }
    return true;
}
/* NOLINTEND(misc-no-recursion) */

void inspection_encode(struct buffer *blob, const struct inspection *inspection) {
    const size_t start = blob->size;
    const size_t limit = start + INSPECTION_MAX_BYTES - SLACK_BYTES;
    struct inspection shown = *inspection;
    /* Positions are dropped here, and not by add_fields, so that their warps are still counted. */
    for (bool fits = false; !fits && !blob->failed;) {
        blob->size = start;
        buffer_add(blob, MAGIC, MAGIC_BYTES);
        add_fields(blob, shown.position_count > 1 ? SIZE_MAX : limit, inspection_fields, (const char *)&shown);
        fits = blob->size <= limit || shown.position_count <= 1;
        for (const size_t kept = shown.position_count * 3 / 4; !fits && shown.position_count > kept;)
            shown.unlisted_warps += shown.positions[--shown.position_count].warps;
    }
}

bool inspection_decode(const void *blob, size_t bytes, struct inspection *inspection, struct problem *problem) {
    const struct bytes stored = bytes_part((struct bytes){blob, bytes}, MAGIC_BYTES, bytes - MAGIC_BYTES);
    *inspection = (struct inspection){0};
    if (stored.size == 0 || bytes > INSPECTION_MAX_BYTES || memcmp(blob, MAGIC, MAGIC_BYTES) != 0 ||
        !read_fields(inspection, stored, inspection_fields, (char *)inspection)) {
        inspection_free(inspection);
        return problem_set(problem, "the stored result of reading the GPU core dump is damaged");
    }
    if (inspection->fault.grid > inspection->grid_count)
        inspection->fault.grid = 0;
    inspection->fault.settled = inspection->fault.settled && inspection->fault.thread_count > 0;
    for (size_t i = 0; i < inspection->position_count; i++)
        if (inspection->positions[i].grid > inspection->grid_count)
            inspection->positions[i].grid = 0;
    return true;
}
