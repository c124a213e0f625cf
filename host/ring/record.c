/* Reads one thread's values out of an entry. */
#include "ring/record.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const uint8_t *word_address(const struct devlog_record *record, uint32_t word) {
    const struct entry *entry = record->entry;
    return entry->body + entry_word_offset(entry->site->word_count, entry->count, record->rank, word);
}

static uint32_t word_of(const struct devlog_record *record, uint32_t word) {
    uint32_t value;
    memcpy(&value, word_address(record, word), sizeof value);
    return value;
}

static void read_number(const struct devlog_record *record, uint32_t word, struct value *value) {
    for (unsigned i = 0; i < value->components; ++i) {
        const uint32_t low = word_of(record, word++);
        if (value->scalar >= DEVLOG_SCALAR_I64)
            value->bits[i] = (uint64_t)word_of(record, word++) << 32 | low;
        else
            value->bits[i] = value_is_signed(value) ? (uint64_t)(int64_t)(int32_t)low : low;
    }
}

/* Gathers a string from its columns to `text`. */
static void read_string(const struct devlog_record *record, uint32_t word, uint32_t column, char *text,
                        struct value *value) {
    const uint32_t length_word = word_of(record, word);
    value->length = length_word & DEVLOG_STRING_LENGTH_MASK;
    value->cut = (length_word & DEVLOG_STRING_CUT) != 0;
    value->text = (length_word & DEVLOG_STRING_NULL) != 0 ? NULL : text;
    for (uint32_t at = 0; at < value->length; at += 4)
        memcpy(text + at, word_address(record, column + at / 4), 4);
}

static void read_short_string(const struct devlog_record *record, uint32_t word, struct value *value) {
    const size_t room = (size_t)value->components * 4;
    value->text = (const char *)word_address(record, word);
    value->length = (uint32_t)strnlen(value->text, room - 1);
    value->cut = value->text[value->length] != '\0';
    value->scalar = DEVLOG_SCALAR_STRING;
    value->components = 1;
}

/* Shows an argument that a later release wrote as "<type 0x2c: 01000000>", with its bytes in the order of memory. */
static void read_unknown(const struct devlog_record *record, const struct site_argument *argument, char *text,
                         struct value *value) {
    size_t length = (size_t)snprintf(text, RECORD_UNKNOWN_TEXT_BYTES, "<type 0x%02x: ", argument->type);
    for (uint32_t i = 0; i < argument->components; ++i)
        length += (size_t)snprintf(text + length, RECORD_UNKNOWN_TEXT_BYTES - length, "%08x",
                                   __builtin_bswap32(word_of(record, argument->word + i)));
    text[length++] = '>';
    *value = (struct value){
        .scalar = DEVLOG_SCALAR_STRING, .components = 1, .unknown = true, .length = (uint32_t)length, .text = text};
}

void record_values(const struct devlog_record *record, struct values *values) {
    const struct entry *entry = record->entry;
    const struct site *site = entry->site;
    uint32_t column = site->word_count;
    values->count = site->argument_count;
    for (uint32_t i = 0; i < site->argument_count; ++i) {
        const struct site_argument *argument = &site->arguments[i];
        struct value *value = &values->of[i];
        *value = (struct value){.scalar = argument->scalar, .components = argument->components};
        if (argument->scalar == DEVLOG_SCALAR_STRING) {
            read_string(record, argument->word, column, values->text + (size_t)(column - site->word_count) * 4, value);
            column += entry_string_columns(site, (uint32_t)entry->count, entry->body, argument->word);
        } else if (argument->scalar == DEVLOG_SCALAR_SHORT_STRING) {
            read_short_string(record, argument->word, value);
        } else if (argument->scalar == DEVLOG_SCALAR_NONE) {
            read_unknown(record, argument, values->unknown_text[i], value);
        } else {
            read_number(record, argument->word, value);
        }
    }
}

struct value record_number(const struct devlog_record *record, uint32_t index) {
    const struct site_argument *argument = &record->entry->site->arguments[index];
    if (argument->scalar == DEVLOG_SCALAR_NONE)
        return (struct value){.scalar = DEVLOG_SCALAR_STRING, .unknown = true};
    const bool string = argument->scalar == DEVLOG_SCALAR_STRING || argument->scalar == DEVLOG_SCALAR_SHORT_STRING;
    struct value value = {.scalar = argument->scalar, .components = string ? 0 : argument->components};
    read_number(record, argument->word, &value);
    return value;
}

void record_thread(const struct devlog_record *record, uint32_t thread[3]) {
    const uint32_t *size = record->entry->block_size;
    const uint32_t index = record->entry->warp * 32 + record->lane;
    const bool flat = size[0] == 0 || size[1] == 0 || index < size[0];
    thread[0] = flat ? index : index % size[0];
    thread[1] = flat ? 0 : index / size[0] % size[1];
    thread[2] = flat ? 0 : index / size[0] / size[1];
}

bool value_is_floating(const struct value *value) {
    return (value->scalar >= DEVLOG_SCALAR_F16 && value->scalar <= DEVLOG_SCALAR_F32) ||
           value->scalar == DEVLOG_SCALAR_F64;
}

bool value_is_signed(const struct value *value) {
    return value->scalar == DEVLOG_SCALAR_I32 || value->scalar == DEVLOG_SCALAR_I64 ||
           value->scalar == DEVLOG_SCALAR_CHAR;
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
    default:
        return value_is_signed(value) ? (double)(int64_t)bits : (double)bits;
    }
}
