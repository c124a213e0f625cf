/* One conversion of a format: reads it, and prints a value by it. */
#include "render/conversion.h"

#include "render/digits.h"
#include "render/real.h"

#define MAX_AMOUNT REAL_MAX_PRECISION

#define MAX_ELEMENT_AMOUNT 64 /* The width and the precision of an array are repeated for each of its elements. */

const struct conversion conversion_natural = {.letter = 'v', .precision = CONVERSION_NONE};

enum kind { KIND_NONE, KIND_INTEGER, KIND_REAL, KIND_POINTER, KIND_STRING, KIND_ANY };

static enum kind kind_wanted(char letter) {
    switch (letter) {
    case 'd':
    case 'i':
    case 'u':
    case 'o':
    case 'x':
    case 'X':
    case 'c':
        return KIND_INTEGER;
    case 'f':
    case 'F':
    case 'e':
    case 'E':
    case 'g':
    case 'G':
    case 'a':
    case 'A':
        return KIND_REAL;
    case 'p':
        return KIND_POINTER;
    case 's':
        return KIND_STRING;
    case 'v':
        return KIND_ANY;
    default:
        return KIND_NONE;
    }
}

static enum kind kind_of(const struct value *value) {
    return value->scalar == DEVLOG_SCALAR_STRING    ? KIND_STRING
           : value->scalar == DEVLOG_SCALAR_POINTER ? KIND_POINTER
           : value_is_floating(value)               ? KIND_REAL
                                                    : KIND_INTEGER;
}

static int capped(uint64_t amount) {
    return amount < MAX_AMOUNT ? (int)amount : MAX_AMOUNT;
}

static const char *read_amount(const char *text, int *amount) {
    *amount = *text == '*' ? CONVERSION_STAR : 0;
    if (*text == '*')
        return text + 1;
    for (; *text >= '0' && *text <= '9'; ++text)
        *amount = capped((uint64_t)*amount * 10 + (uint64_t)*text - '0');
    return text;
}

const char *conversion_read(const char *text, struct conversion *conversion) {
    *conversion = conversion_natural;
    for (;; ++text) {
        if (*text == '-')
            conversion->left = true;
        else if (*text == '0')
            conversion->zeros = true;
        else if (*text == '#')
            conversion->alternate = true;
        else if (*text == '+' || *text == ' ')
            conversion->sign = conversion->sign == '+' ? '+' : *text;
        else
            break;
    }
    text = read_amount(text, &conversion->width);
    if (*text == '.')
        text = read_amount(text + 1, &conversion->precision);
    for (; *text == 'h' || *text == 'l' || *text == 'j' || *text == 'z' || *text == 't' || *text == 'L'; ++text)
        conversion->bits = *text != 'h' ? 0 : conversion->bits == 0 ? 16 : 8;
    if (kind_wanted(*text) == KIND_NONE) {
        conversion->letter = '\0';
        return text;
    }
    conversion->letter = *text;
    return text + 1;
}

static bool is_negative(const struct value *value, uint64_t bits) {
    return bits >> 63 != 0 && value_is_signed(value);
}

static bool suits_star(const struct value *value) {
    return kind_of(value) == KIND_INTEGER && value->components == 1 && !value_has_128_bits(value);
}

bool conversion_set_width(struct conversion *conversion, const struct value *value) {
    if (!suits_star(value))
        return false;
    const bool negative = is_negative(value, value->bits[0]);
    conversion->left |= negative;
    conversion->width = capped(negative ? -value->bits[0] : value->bits[0]);
    return true;
}

bool conversion_set_precision(struct conversion *conversion, const struct value *value) {
    if (!suits_star(value))
        return false;
    conversion->precision = is_negative(value, value->bits[0]) ? CONVERSION_NONE : capped(value->bits[0]);
    return true;
}

/* What one conversion prints, before it is padded to its width. */
struct field {
    char prefix[3]; /* This has room for a sign and "0x". */
    uint8_t prefix_length;
    bool pads_with_zeros;
    bool cut;
    size_t zeros;
    const char *text;
    size_t length;
};

static void set_prefix(struct field *field, char sign, char base_letter) {
    if (sign != '\0')
        field->prefix[field->prefix_length++] = sign;
    if (base_letter != '\0') {
        field->prefix[field->prefix_length++] = '0';
        field->prefix[field->prefix_length++] = base_letter;
    }
}

static char *put_repeated(char *to, char letter, size_t count) {
    if (count > 0)
        memset(to, letter, count);
    return to + count;
}

static void add_field(struct buffer *buffer, const struct conversion *conversion, const struct field *field) {
    const size_t dots = field->cut ? 3 : 0;
    const size_t length = field->prefix_length + field->zeros + field->length + dots;
    const size_t padding = (size_t)conversion->width > length ? (size_t)conversion->width - length : 0;
    const bool inside = field->pads_with_zeros && !conversion->left;
    char *to = buffer_reserve(buffer, length + padding + sizeof field->prefix);
    if (to == NULL)
        return;
    to = put_repeated(to, ' ', inside || conversion->left ? 0 : padding);
    memcpy(to, field->prefix, sizeof field->prefix);
    to = put_repeated(to + field->prefix_length, '0', field->zeros + (inside ? padding : 0));
    memcpy(to, field->text, field->length);
    to = put_repeated(to + field->length, '.', dots);
    put_repeated(to, ' ', conversion->left ? padding : 0);
    buffer->size += length + padding;
}

static void add_word(struct buffer *buffer, const struct conversion *conversion, const char *word) {
    add_field(buffer, conversion, &(struct field){.text = word, .length = strlen(word)});
}

static void add_string(struct buffer *buffer, const struct conversion *conversion, const struct value *value) {
    if (value->text == NULL) {
        add_word(buffer, conversion, "(null)");
        return;
    }
    const bool limited = conversion->precision >= 0 && (uint32_t)conversion->precision <= value->length;
    const size_t length = limited ? (size_t)conversion->precision : value->length;
    add_field(buffer, conversion,
              &(struct field){.text = value->text, .length = length, .cut = value->cut && !limited});
}

/* Prints a number in octal if `letter` is o, in hexadecimal if it is x or X, and otherwise in decimal. */
static void add_magnitude(struct buffer *buffer, const struct conversion *conversion, char letter, char sign,
                          unsigned_128 number) {
    char text[48];
    struct field field = {.text = text, .pads_with_zeros = conversion->zeros && conversion->precision < 0};
    const bool hexadecimal = letter == 'x' || letter == 'X';
    if (hexadecimal || letter == 'o') {
        const char *alphabet = letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
        const unsigned step = hexadecimal ? 4 : 3;
        for (unsigned_128 rest = number; rest != 0; rest >>= step)
            text[sizeof text - ++field.length] = alphabet[rest & ((1U << step) - 1)];
        field.text = text + sizeof text - field.length;
    } else if (number != 0) {
        field.length = (size_t)(digits_put_wide(text, number) - text);
    }
    const size_t fewest = conversion->precision < 0 ? 1 : (size_t)conversion->precision;
    field.zeros = fewest > field.length ? fewest - field.length : letter == 'o' && conversion->alternate;
    set_prefix(&field, sign, hexadecimal && conversion->alternate && number != 0 ? letter : '\0');
    add_field(buffer, conversion, &field);
}

static void add_wide_integer(struct buffer *buffer, const struct conversion *conversion, const struct value *value) {
    const char letter = conversion->letter;
    const bool has_sign = letter == 'd' || letter == 'i' || letter == 'v';
    const bool negative = has_sign && is_negative(value, value->bits[1]);
    const unsigned_128 bits = value_integer(value, 0);
    add_magnitude(buffer, conversion, letter,
                  (char)(negative   ? '-'
                         : has_sign ? conversion->sign
                                    : '\0'),
                  negative ? -bits : bits);
}

static void add_integer(struct buffer *buffer, const struct conversion *conversion, const struct value *value,
                        uint64_t bits) {
    const char letter = conversion->letter;
    if (value_has_128_bits(value) && letter != 'c' && conversion->bits == 0) {
        add_wide_integer(buffer, conversion, value);
        return;
    }
    if (letter == 'c' || (letter == 'v' && value->scalar == DEVLOG_SCALAR_CHAR)) {
        add_field(buffer, conversion, &(struct field){.text = &(char){(char)bits}, .length = 1});
        return;
    }
    if (letter == 'v' && value->scalar == DEVLOG_SCALAR_BOOL) {
        add_word(buffer, conversion, bits != 0 ? "true" : "false");
        return;
    }
    const unsigned size = conversion->bits != 0 ? conversion->bits : value->scalar >= DEVLOG_SCALAR_I64 ? 64 : 32;
    const bool has_sign = letter == 'd' || letter == 'i' || letter == 'v';
    const bool negative =
        has_sign && (conversion->bits != 0 ? (bits >> (size - 1) & 1) != 0 : is_negative(value, bits));
    const uint64_t number = (negative ? -bits : bits) & UINT64_MAX >> (64 - size);
    const char sign = (char)(negative ? '-' : has_sign ? conversion->sign : '\0');
    if (conversion->width == 0 && conversion->precision < 0 && (has_sign || letter == 'u')) {
        if (sign != '\0')
            buffer_add_char(buffer, sign);
        digits_add(buffer, number);
    } else {
        add_magnitude(buffer, conversion, letter, sign, number);
    }
}

static void add_pointer(struct buffer *buffer, struct conversion conversion, uint64_t bits) {
    conversion.alternate = true;
    if (bits == 0)
        add_word(buffer, &conversion, "(nil)");
    else
        add_magnitude(buffer, &conversion, 'x', conversion.sign, bits);
}

static void add_real(struct buffer *buffer, const struct conversion *conversion, struct real real) {
    char text[REAL_MAX_BYTES];
    const char letter = conversion->letter;
    const bool finite = real.kind == REAL_FINITE, hexadecimal = finite && (letter == 'a' || letter == 'A');
    struct field field = {.text = text, .length = 3, .pads_with_zeros = conversion->zeros && finite};
    if (!finite)
        field.text = real.kind == REAL_NAN ? (letter < 'a' ? "NAN" : "nan") : (letter < 'a' ? "INF" : "inf");
    else if (letter == 'v' && conversion->precision < 0)
        field.length = real_put_shortest(text, &real);
    else
        field.length =
            real_put(text, &real, letter == 'v' ? 'g' : letter, conversion->precision, conversion->alternate);
    set_prefix(&field, real.negative ? '-' : conversion->sign, hexadecimal ? text[1] : '\0');
    if (hexadecimal) { /* Zeros go after the 0x. */
        field.text += 2;
        field.length -= 2;
    }
    add_field(buffer, conversion, &field);
}

void conversion_add_missing(struct buffer *buffer, const struct value *list, uint64_t shown) {
    digits_add_after(buffer, "... ", list->of.count - shown);
    buffer_add_text(buffer, list->of.sent == 0              ? " at a null pointer"
                            : list->of.size < list->of.sent ? " lost"
                                                            : " more");
}

/* Prints [1, 2] for a list, Coord{m=1, n=2} for a struct, and (1, 2) for a tuple. */
static void add_composite(struct buffer *buffer, struct conversion conversion, const struct value *value) {
    conversion.width = conversion.width < MAX_ELEMENT_AMOUNT ? conversion.width : MAX_ELEMENT_AMOUNT;
    conversion.precision = conversion.precision < MAX_ELEMENT_AMOUNT ? conversion.precision : MAX_ELEMENT_AMOUNT;
    const char *brackets = !value_is_struct(value) ? "[]" : value_has_names(value) ? "{}" : "()";
    buffer_add_text(buffer, value->of.shape->type_name);
    buffer_add_char(buffer, brackets[0]);
    struct value_part part = {0};
    while (value_next_part(value, &part)) {
        buffer_add_text(buffer, part.done > 1 ? ", " : "");
        if (value_has_names(value)) {
            buffer_add_text(buffer, part.field->field_name);
            buffer_add_char(buffer, '=');
        }
        if (!conversion_add(buffer, &conversion, &part.value))
            conversion_add(buffer, &conversion_natural, &part.value);
    }
    if (value_has_more(value, part.done)) {
        buffer_add_text(buffer, part.done > 0 ? ", " : "");
        conversion_add_missing(buffer, value, part.done);
    }
    buffer_add_char(buffer, brackets[1]);
}

bool conversion_add(struct buffer *buffer, const struct conversion *conversion, const struct value *value) {
    if (value_is_composite(value)) {
        add_composite(buffer, *conversion, value);
        return true;
    }
    /* A value of a type that this build doesn't know is the text of its bytes, which no conversion may cut or refuse.
     */
    if (value->unknown) {
        add_string(buffer, &conversion_natural, value);
        return true;
    }
    const enum kind kind = kind_of(value), wanted = kind_wanted(conversion->letter);
    if (wanted != kind && wanted != KIND_ANY)
        return false;
    if (kind == KIND_STRING) {
        add_string(buffer, conversion, value);
        return true;
    }
    for (unsigned i = 0; i < value->components; ++i) {
        if (value->components > 1)
            buffer_add_text(buffer, i == 0 ? "(" : ", ");
        if (kind == KIND_INTEGER)
            add_integer(buffer, conversion, value, value->bits[i]);
        else if (kind == KIND_REAL)
            add_real(buffer, conversion, real_from_bits(value->scalar, value->bits[i]));
        else
            add_pointer(buffer, *conversion, value->bits[i]);
    }
    if (value->components > 1)
        buffer_add_char(buffer, ')');
    return true;
}
