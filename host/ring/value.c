/* Makes values from their stored bytes, and takes composites apart. */
#include "ring/value.h"

#include <math.h>

__extension__ typedef __int128 signed_128;

bool value_is_floating(const struct value *value) {
    return (value->scalar >= DEVLOG_SCALAR_F16 && value->scalar <= DEVLOG_SCALAR_F32) ||
           value->scalar == DEVLOG_SCALAR_F64;
}

bool value_is_signed(const struct value *value) {
    return value->scalar == DEVLOG_SCALAR_I32 || value->scalar == DEVLOG_SCALAR_I64 ||
           value->scalar == DEVLOG_SCALAR_CHAR || value->scalar == DEVLOG_SCALAR_I128;
}

unsigned_128 value_integer(const struct value *value, unsigned component) {
    const uint64_t low = value->bits[component];
    if (value_has_128_bits(value))
        return (unsigned_128)value->bits[1] << 64 | low;
    return value_is_signed(value) ? (unsigned_128)(signed_128)(int64_t)low : low;
}

static double from_float_bits(uint32_t bits) {
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static double from_half_bits(uint32_t bits) {
    const int exponent = (int)(bits >> 10 & 31);
    const uint32_t fraction = bits & 1023;
    const double magnitude = exponent == 31  ? (fraction != 0 ? NAN : INFINITY)
                             : exponent == 0 ? ldexp(fraction, -24)
                                             : ldexp(fraction + 1024, exponent - 25);
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

double value_double(const struct value *value, unsigned component) {
    const uint64_t bits = value->bits[component];
    double number;
    switch (value->scalar) {
    case DEVLOG_SCALAR_F16:
        return from_half_bits((uint32_t)bits);
    case DEVLOG_SCALAR_BF16:
        return from_float_bits((uint32_t)bits << 16);
    case DEVLOG_SCALAR_F32:
        return from_float_bits((uint32_t)bits);
    case DEVLOG_SCALAR_F64:
        memcpy(&number, &bits, sizeof number);
        return number;
    case DEVLOG_SCALAR_I128:
        return (double)(signed_128)value_integer(value, 0);
    case DEVLOG_SCALAR_U128:
        return (double)value_integer(value, 0);
    default:
        return value_is_signed(value) ? (double)(int64_t)bits : (double)bits;
    }
}

/* Returns the bits of the float that equals an FP8 number. E5M2 is the high byte of a half. */
static uint32_t widen_fp8(unsigned scalar, uint32_t bits) {
    const int exponent = (int)(bits >> 3 & 15);
    const uint32_t fraction = bits & 7;
    const double e4m3 = (bits & 0x7f) == 0x7f ? NAN
                        : exponent == 0       ? ldexp(fraction, -9)
                                              : ldexp(fraction + 8, exponent - 10);
    const float number = (float)(scalar == DEVLOG_SCALAR_E5M2 ? from_half_bits((bits & 0xff) << 8)
                                 : (bits & 0x80) != 0         ? -e4m3
                                                              : e4m3);
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

struct value value_of_words(unsigned scalar, unsigned components, const uint8_t *words) {
    struct value value = {.scalar = (uint8_t)scalar, .components = (uint8_t)components};
    if (scalar >= DEVLOG_SCALAR_I64) {
        memcpy(value.bits, words, components * sizeof *value.bits);
        value.components = value_has_128_bits(&value) ? 1 : value.components;
        return value;
    }
    const bool fp8 = scalar == DEVLOG_SCALAR_E4M3 || scalar == DEVLOG_SCALAR_E5M2;
    for (size_t i = 0; i < components; ++i) {
        uint32_t word;
        memcpy(&word, words + i * sizeof word, sizeof word);
        value.bits[i] = fp8                       ? widen_fp8(scalar, word)
                        : value_is_signed(&value) ? (uint64_t)(int64_t)(int32_t)word
                                                  : word;
    }
    value.scalar = fp8 ? DEVLOG_SCALAR_F32 : value.scalar;
    return value;
}

static struct value value_of_scalar(const struct value_shape *shape, const uint8_t *bytes) {
    if (shape->bytes >= 4)
        return value_of_words(shape->scalar, shape->components, bytes);
    const uint32_t sign =
        shape->scalar == DEVLOG_SCALAR_I32 || shape->scalar == DEVLOG_SCALAR_CHAR ? 1U << (shape->bytes * 8 - 1) : 0;
    uint32_t word = 0;
    memcpy(&word, bytes, shape->bytes);
    word = (word ^ sign) - sign;
    return value_of_words(shape->scalar, 1, (const uint8_t *)&word);
}

/* Makes a value of which `size` bytes are at hand, and `sent` were sent. Only an array or a text may be short. */
static struct value value_of_some(const struct value_shape *shape, const uint8_t *bytes, uint32_t size, uint32_t sent) {
    if (shape->kind == DEVLOG_SHAPE_SCALAR)
        return value_of_scalar(shape, bytes);
    if (shape->kind != DEVLOG_SHAPE_TEXT)
        return (struct value){.scalar = DEVLOG_SCALAR_COMPOSITE, .of = {shape, bytes, size, sent, shape->count}};
    const uint32_t length = (uint32_t)strnlen((const char *)bytes, size);
    return (struct value){.scalar = DEVLOG_SCALAR_STRING,
                          .components = 1,
                          .cut = length == size && size < shape->bytes,
                          .length = length,
                          .text = (const char *)bytes};
}

struct value value_of_shape(const struct value_shape *shape, const uint8_t *bytes) {
    return value_of_some(shape, bytes, shape->bytes, shape->bytes);
}

struct value value_of_sequence(const struct value_shape *shape, const uint32_t words[DEVLOG_SEQUENCE_WORDS],
                               const uint8_t *bytes, uint32_t size) {
    const bool matrix = shape->kind == DEVLOG_SHAPE_MATRIX;
    const uint64_t count = matrix ? words[1] : (uint64_t)words[2] << 32 | words[1];
    return (struct value){.scalar = DEVLOG_SCALAR_COMPOSITE,
                          .components = matrix ? 2 : 0,
                          .length = matrix ? words[2] : 0,
                          .of = {shape, bytes, size, words[0], count}};
}

/* The shape of the elements that nested arrays are made of. */
static const struct value_shape *innermost(const struct value_shape *shape) {
    while (shape->kind == DEVLOG_SHAPE_ARRAY || shape_is_sequence(shape))
        shape = shape_inner(shape);
    return shape;
}

/* The fewest bytes of a value that can be shown. */
static uint32_t least_bytes(const struct value_shape *shape) {
    shape = innermost(shape);
    return shape->kind == DEVLOG_SHAPE_TEXT ? 1 : shape->bytes;
}

static uint32_t part_of(uint32_t size, uint64_t offset, uint64_t most) {
    return offset >= size ? 0 : (uint32_t)(size - offset < most ? size - offset : most);
}

bool value_next_part(const struct value *whole, struct value_part *part) {
    const struct composite *of = &whole->of;
    if (part->done >= of->count)
        return false;
    const struct value_shape *shape = shape_inner(of->shape);
    if (of->shape->kind == DEVLOG_SHAPE_STRUCT) {
        part->field = part->field == NULL ? shape : shape_next_field(part->field);
        ++part->done;
        part->value = value_of_shape(part->field, of->bytes + part->field->offset);
        return true;
    }
    const uint64_t stride = (uint64_t)shape->bytes * (value_is_matrix(whole) ? whole->length : 1);
    const uint64_t offset = part->done * stride;
    const uint32_t size = part_of(of->size, offset, stride), sent = part_of(of->sent, offset, stride);
    if (size < least_bytes(shape))
        return false;
    ++part->done;
    part->value = value_is_matrix(whole)
                      ? (struct value){.scalar = DEVLOG_SCALAR_COMPOSITE,
                                       .of = {of->shape, of->bytes + offset, size, sent, whole->length}}
                      : value_of_some(shape, of->bytes + offset, size, sent);
    return true;
}

struct value_extent value_extent(const struct value *value) {
    if (!value_is_composite(value) || value_is_struct(value))
        return (struct value_extent){1, 1, 1};
    const struct composite *of = &value->of;
    const uint32_t least = least_bytes(of->shape);
    const uint64_t in_part =
        (uint64_t)(shape_inner(of->shape)->bytes / least) * (value_is_matrix(value) ? value->length : 1);
    struct value_extent extent;
    if (__builtin_mul_overflow(of->count, in_part, &extent.elements))
        extent.elements = UINT64_MAX;
    extent.sent = of->sent / least < extent.elements ? of->sent / least : extent.elements;
    extent.present = of->size / least < extent.sent ? of->size / least : extent.sent;
    return extent;
}

static bool visit_leaves(const struct value *value, const struct value_path *path, value_leaf_function *each,
                         void *user) {
    if (!value_is_composite(value))
        return each(value, path, user);
    for (struct value_part part = {0}; value_next_part(value, &part);) {
        const bool named = part.field != NULL && part.field->field_name[0] != '\0';
        const struct value_path step = {path, part.done - 1, named ? part.field->field_name : NULL};
        if (!visit_leaves(&part.value, &step, each, user))
            return false;
    }
    return true;
}

bool value_visit_leaves(const struct value *value, value_leaf_function *each, void *user) {
    return visit_leaves(value, NULL, each, user);
}

void value_add_path(struct buffer *buffer, const struct value_path *path) {
    if (path == NULL)
        return;
    value_add_path(buffer, path->outer);
    if (path->name != NULL)
        buffer_printf(buffer, ".%s", path->name);
    else
        buffer_printf(buffer, "[%u]", path->index);
}
