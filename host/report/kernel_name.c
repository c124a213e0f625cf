/* Takes a kernel's demangled name apart. */
#include "report/kernel_name.h"

#include <ctype.h>
#include <stdlib.h>

#define SMALLEST_TILE 16UL /* A smaller shape is that of a cluster or of an instruction. */

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool ends_with(struct buffer *text, const char *end) {
    return text->size >= strlen(end) && strcmp(buffer_text(text) + text->size - strlen(end), end) == 0;
}

static int depth_change(char letter) {
    return (letter == '(' || letter == '<' || letter == '{') - (letter == ')' || letter == '>' || letter == '}');
}

/* Returns what follows the bracket that closes the one at `at`, or else the text's end. */
static const char *skip_group(const char *at) {
    int depth = 0;
    do
        depth += depth_change(*at++);
    while (depth > 0 && *at != '\0');
    return at;
}

static size_t word_bytes(const char *at) {
    size_t bytes = 0;
    while (isalnum((unsigned char)at[bytes]) || at[bytes] == '_')
        ++bytes;
    return bytes;
}

/* Returns the bracket that opens the list of parameters, or NULL if the name doesn't end in one. */
static const char *find_parameters(const char *name) {
    const char *at = name + strlen(name);
    if (at == name || at[-1] != ')')
        return NULL;
    for (int depth = 0; at-- > name;) {
        if ((depth += depth_change(*at)) == 0)
            return *at == '(' ? at : NULL;
        if (at == name)
            break;
    }
    return NULL;
}

bool kernel_name_types(const char *name, struct name_part *types, size_t count) {
    const char *at = find_parameters(name);
    size_t found = 0;
    while (at != NULL && *at != ')' && *at != '\0') {
        at += 1 + (at[1] == ' ');
        const char *start = at;
        while (*at != ',' && *at != ')' && *at != '\0')
            at = depth_change(*at) > 0 ? skip_group(at) : at + 1;
        if (at > start && found++ < count)
            types[found - 1] = (struct name_part){start, (size_t)(at - start)};
    }
    return at != NULL && found == count;
}

/* CuTe writes the number 128 as C<128>. */
static const char *add_word(struct buffer *out, const char *at) {
    const size_t bytes = word_bytes(at);
    const size_t digits = starts_with(at, "C<") ? strspn(at + 2, "0123456789") : 0;
    if (digits > 0 && at[2 + digits] == '>') {
        buffer_add(out, at + 2, digits);
        return at + 3 + digits;
    }
    if (starts_with(at + bytes, "::") && at[bytes + 2] != '{')
        return at + bytes + 2;
    buffer_add(out, at, bytes);
    return at + bytes;
}

/* Leaves out namespaces and casts, and shortens a lambda to the function that it is in. */
static void add_plain(struct buffer *out, const char *at) {
    while (*at != '\0') {
        const char *after = *at == '(' ? skip_group(at) : at;
        if (word_bytes(at) > 0) {
            at = add_word(out, at);
        } else if (starts_with(at, "(anonymous namespace)::")) {
            at = after + 2;
        } else if (*at == '(' && (starts_with(after, "::") || isdigit((unsigned char)*after))) {
            at = after;
        } else if (*at == '(' && starts_with(after, " const::")) {
            at = after + strlen(" const");
        } else if (starts_with(at, "::{") || starts_with(at, "::operator()")) {
            at = at[2] == '{' ? skip_group(at + 2) : at + strlen("::operator()");
            buffer_add_text(out, ends_with(out, "::lambda") ? "" : "::lambda");
        } else {
            if (!starts_with(at, " >"))
                buffer_add_char(out, *at);
            ++at;
        }
    }
}

static bool part_has(struct name_part part, const char *text) {
    return memmem(part.text, part.bytes, text, strlen(text)) != NULL;
}

/* Returns the size of a tile's shape at `at`, such as "GemmShape<128, 128, 32>" or "tuple<128, 128, 64>", or 0. */
static size_t tile_bytes(const char *at) {
    const size_t word = word_bytes(at);
    if (at[word] != '<' || !(part_has((struct name_part){at, word}, "Shape") || starts_with(at, "tuple<")))
        return 0;
    const size_t numbers = strspn(at + word + 1, "0123456789, ");
    return at[word + 1 + numbers] == '>' && strtoul(at + word + 1, NULL, 10) >= SMALLEST_TILE ? word + numbers + 2 : 0;
}

/* Whether a word names the operation: a functor, or the function that a lambda is in, unless that only dispatches. */
static bool is_operation(struct name_part word) {
    const char *after = word.text + word.bytes;
    const bool holds_lambda = starts_with(*after == '<' ? skip_group(after) : after, "::lambda");
    return holds_lambda ? !starts_with(word.text, "gpu_kernel")
                        : part_has(word, "unctor") || part_has(word, "Ops") || part_has(word, "Mainloop") ||
                              (part_has(word, "Gemm") && !part_has(word, "Shape"));
}

/* Adds "kernel<..., part, part>", or nothing if no part stands out. The tile comes first, and then the operations from
 * the innermost outwards, since the outer ones only adapt it. */
static void add_telling_parts(struct buffer *out, const char *plain, size_t columns) {
    enum { MOST_PARTS = 4 };
    struct name_part parts[1 + MOST_PARTS] = {{NULL, 0}};
    size_t count = 0;
    const char *arguments = strchr(plain, '<');
    for (const char *at = arguments; at != NULL && *at != '\0'; at += word_bytes(at) > 0 ? word_bytes(at) : 1) {
        const struct name_part word = {at, word_bytes(at)};
        if (parts->bytes == 0 && word.bytes > 0)
            *parts = (struct name_part){at, tile_bytes(at)};
        if (count < MOST_PARTS && word.bytes > 0 && is_operation(word) &&
            memmem(arguments, (size_t)(at - arguments), at, word.bytes) == NULL)
            parts[MOST_PARTS - count++] = word;
    }
    const size_t start = out->size;
    for (size_t i = 0; i <= MOST_PARTS; ++i) {
        if (parts[i].bytes == 0 || (out->size > start && out->size - start + parts[i].bytes + 8 > columns))
            continue;
        if (out->size == start)
            buffer_add(out, plain, (size_t)(arguments + 1 - plain));
        buffer_add(out, parts[i].text, parts[i].bytes);
        buffer_add_text(out, ", ");
    }
    buffer_add_text(out, out->size > start ? "...>" : "");
}

void kernel_name_add_short(struct buffer *out, const char *name, size_t columns) {
    name += starts_with(name, "void ") ? strlen("void ") : 0;
    if (strlen(name) <= columns) {
        buffer_add_text(out, name);
        return;
    }
    struct buffer plain = {0};
    add_plain(&plain, name);
    const char *parameters = plain.size > columns ? find_parameters(buffer_text(&plain)) : NULL;
    if (parameters != NULL && memchr(plain.bytes, '<', (size_t)(parameters - plain.bytes)) != NULL)
        plain.size = (size_t)(parameters - plain.bytes);
    const size_t start = out->size;
    if (plain.size > columns)
        add_telling_parts(out, buffer_text(&plain), columns);
    if (out->size == start)
        buffer_add(out, plain.bytes, plain.size);
    out->failed |= plain.failed;
    buffer_free(&plain);
}
