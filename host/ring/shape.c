/* Decodes the shapes of a site's composite arguments. They are stored text, so every number in them is checked. */
#include "ring/shape.h"

#include "base/buffer.h"
#include "ring/names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_NUMBER (1U << 30)

struct parser {
    const char *at;
    const char *end;
    struct buffer *nodes;
};

bool shape_knows_number(uint32_t type) {
    const uint32_t scalar = type & DEVLOG_SCALAR_MASK, components = type >> DEVLOG_TYPE_SHIFT;
    if (scalar == DEVLOG_SCALAR_I128 || scalar == DEVLOG_SCALAR_U128)
        return components == 2;
    return components >= 1 && components <= 4 &&
           ((scalar >= DEVLOG_SCALAR_I32 && scalar <= DEVLOG_SCALAR_F32) || scalar == DEVLOG_SCALAR_E4M3 ||
            scalar == DEVLOG_SCALAR_E5M2 || (scalar >= DEVLOG_SCALAR_I64 && scalar <= DEVLOG_SCALAR_POINTER));
}

static bool read_number(struct parser *parser, uint32_t *number) {
    if (parser->at == parser->end || !isdigit((unsigned char)*parser->at))
        return false;
    char *after;
    const unsigned long long value = strtoull(parser->at, &after, 10);
    if (value > MAX_NUMBER || after >= parser->end || *after != ',')
        return false;
    *number = (uint32_t)value;
    parser->at = after + 1;
    return true;
}

static bool read_counted(struct parser *parser, struct span *text) {
    uint32_t length;
    if (!read_number(parser, &length) || length > (size_t)(parser->end - parser->at))
        return false;
    *text = (struct span){parser->at, length};
    parser->at += length;
    return true;
}

static struct value_shape *node_at(const struct parser *parser, size_t index) {
    return &ITEMS(struct value_shape, *parser->nodes)[index];
}

static void copy_name(char *to, struct span name) {
    const size_t length = name.length < SHAPE_NAME_BYTES ? name.length : SHAPE_NAME_BYTES - 1;
    memcpy(to, name.text, length);
    to[length] = '\0';
}

/* Shortens "c.m" or "c->size()" to the member's name. Any other expression is its own name. */
static struct span member_of(struct span expression) {
    const char *at = expression.text, *end = at + expression.length;
    const char *const start = at;
    while (at < end && (isalnum((unsigned char)*at) || *at == '_'))
        ++at;
    const size_t dot = at < end && *at == '.' ? 1 : end - at >= 2 && memcmp(at, "->", 2) == 0 ? 2 : 0;
    if (at == start || dot == 0)
        return expression;
    const char *const member = at + dot;
    end -= end - member > 2 && memcmp(end - 2, "()", 2) == 0 ? 2 : 0;
    for (at = member; at < end; ++at)
        if (!isalnum((unsigned char)*at) && strchr("_.[]", *at) == NULL)
            return expression;
    return member < end ? (struct span){member, (size_t)(end - member)} : expression;
}

/* Names a struct's fields by their expressions. Where those don't serve, as with a pack, the fields are numbered. */
static bool name_fields(struct value_shape *shape, struct span written) {
    char *text = strndup(written.text, written.length);
    struct span *pieces = calloc(shape->count, sizeof *pieces);
    const bool fine = text != NULL && pieces != NULL;
    const bool named = fine && names_split(text, shape->count, pieces, shape->count) == shape->count;
    struct value_shape *field = shape + 1;
    for (uint32_t i = 0; fine && i < shape->count; ++i, field += field->nodes) {
        if (named)
            copy_name(field->field_name, member_of(pieces[i]));
        bool usable = field->field_name[0] != '\0';
        for (const struct value_shape *other = shape + 1; usable && other < field; other += other->nodes)
            usable = strcmp(other->field_name, field->field_name) != 0;
        if (!usable)
            (void)snprintf(field->field_name, sizeof field->field_name, "field%u", i + 1);
    }
    free(pieces);
    free(text);
    return fine;
}

static bool read_node(struct parser *parser, uint32_t depth);

static bool read_scalar(struct parser *parser, struct value_shape *shape) {
    uint32_t type;
    if (!read_number(parser, &type) || !read_number(parser, &shape->bytes) || type > 0xff || !shape_knows_number(type))
        return false;
    shape->scalar = type & DEVLOG_SCALAR_MASK;
    shape->components = (uint8_t)(type >> DEVLOG_TYPE_SHIFT);
    const uint32_t words = devlog_type_words(type);
    return shape->bytes == words * 4 || (words == 1 && (shape->bytes == 1 || shape->bytes == 2));
}

static bool read_struct(struct parser *parser, size_t index, uint32_t depth) {
    uint32_t count, bytes = 0;
    struct span name, written;
    if (!read_number(parser, &count) || !read_counted(parser, &name) || !read_counted(parser, &written))
        return false;
    for (uint32_t i = 0; i < count; ++i) {
        const size_t field = ITEM_COUNT(struct value_shape, *parser->nodes);
        if (!read_node(parser, depth + 1) || bytes > MAX_NUMBER)
            return false;
        node_at(parser, field)->offset = bytes;
        bytes += (node_at(parser, field)->bytes + 3) / 4 * 4;
    }
    struct value_shape *shape = node_at(parser, index);
    shape->count = count;
    shape->bytes = bytes;
    copy_name(shape->type_name, name);
    return count > 0 && (written.length == 0 || name_fields(shape, written));
}

static bool read_repeated(struct parser *parser, size_t index, uint32_t count, uint32_t depth) {
    if (!read_node(parser, depth + 1))
        return false;
    struct value_shape *shape = node_at(parser, index);
    const uint64_t bytes = (uint64_t)count * shape_inner(shape)->bytes;
    shape->count = count;
    shape->bytes = (uint32_t)bytes;
    return bytes <= MAX_NUMBER;
}

static bool read_parts(struct parser *parser, size_t index, uint32_t depth) {
    uint32_t count;
    switch (node_at(parser, index)->kind) {
    case DEVLOG_SHAPE_SCALAR:
        return read_scalar(parser, node_at(parser, index));
    case DEVLOG_SHAPE_TEXT:
        return read_number(parser, &node_at(parser, index)->bytes);
    case DEVLOG_SHAPE_ARRAY:
        return read_number(parser, &count) && read_repeated(parser, index, count, depth);
    case DEVLOG_SHAPE_STRUCT:
        return read_struct(parser, index, depth);
    case DEVLOG_SHAPE_LIST:
    case DEVLOG_SHAPE_MATRIX:
        return depth == 0 && read_repeated(parser, index, 1, depth);
    default:
        return false;
    }
}

static bool read_node(struct parser *parser, uint32_t depth) {
    if (parser->at == parser->end || depth >= DEVLOG_MAX_SHAPE_DEPTH)
        return false;
    const size_t index = ITEM_COUNT(struct value_shape, *parser->nodes);
    const struct value_shape node = {.kind = (enum devlog_shape_letter)(unsigned char)*parser->at++};
    buffer_add(parser->nodes, &node, sizeof node);
    if (parser->nodes->failed || !read_parts(parser, index, depth))
        return false;
    struct value_shape *shape = node_at(parser, index);
    shape->nodes = (uint32_t)(ITEM_COUNT(struct value_shape, *parser->nodes) - index);
    return shape->bytes > 0 && shape->bytes <= MAX_NUMBER;
}

bool shape_read(const char **text, uint32_t *words, struct buffer *nodes) {
    struct parser parser = {*text, *text + strlen(*text), nodes};
    struct span spelled;
    uint32_t size;
    if (!read_number(&parser, &size) || !read_counted(&parser, &spelled) || size > DEVLOG_MAX_ENTRY_BYTES / 4)
        return false;
    *words = size;
    *text = parser.at;
    const size_t first = ITEM_COUNT(struct value_shape, *nodes);
    parser = (struct parser){spelled.text, spelled.text + spelled.length, nodes};
    bool understood = read_node(&parser, 0) && parser.at == parser.end;
    if (understood) {
        const struct value_shape *root = node_at(&parser, first);
        understood = *words == (shape_is_sequence(root) ? DEVLOG_SEQUENCE_WORDS : (root->bytes + 3) / 4);
    }
    if (!understood)
        nodes->size = first * sizeof(struct value_shape);
    return true;
}
