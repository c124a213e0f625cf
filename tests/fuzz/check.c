/* What must hold of any output. */
#include "check.h"

#include <locale.h>
#include <wchar.h>

__attribute__((constructor)) static void read_utf8(void) {
    REQUIRE(setlocale(LC_CTYPE, "C.UTF-8") != NULL);
}

struct extent check_text(struct buffer *text) {
    struct extent extent = {0};
    const char *at = buffer_text(text), *end = at + text->size;
    REQUIRE(!text->failed);
    for (size_t columns = 0, length = 1; at < end; at += length) {
        wchar_t code = (unsigned char)*at;
        length = code < 0x80 ? 1 : mbrtowc(&code, at, (size_t)(end - at), &(mbstate_t){0});
        REQUIRE(length <= 4 && (code == '\n' || (code >= ' ' && code < 0x7f) || code >= 0xa0));
        columns = code == '\n' ? 0 : columns + (code >= 0x80 && wcwidth(code) == 2 ? 2 : 1);
        extent.lines += code == '\n';
        extent.columns = columns > extent.columns ? columns : extent.columns;
    }
    return extent;
}

static bool skip(const char **at, const char *word) {
    const char *text = *at;
    for (; *word != '\0' && *text == *word; ++word)
        ++text;
    *at = *word == '\0' ? text : *at;
    return *word == '\0';
}

static void skip_digits(const char **at) {
    REQUIRE(**at >= '0' && **at <= '9');
    while (**at >= '0' && **at <= '9')
        ++*at;
}

static void skip_number(const char **at) {
    skip(at, "-");
    if (!skip(at, "0"))
        skip_digits(at);
    if (skip(at, "."))
        skip_digits(at);
    if (skip(at, "e+") || skip(at, "e-"))
        skip_digits(at);
}

static void skip_string(const char **at) {
    REQUIRE(skip(at, "\""));
    for (; **at != '"'; ++*at) {
        REQUIRE(**at != '\0' && **at != '\n');
        if (skip(at, "\\"))
            REQUIRE(**at == 'u' ? strspn(*at + 1, "0123456789abcdef") >= 4 : memchr("\"\\nrt", **at, 5) != NULL);
    }
    ++*at;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the product nests, whatever it reads */
static void skip_value(const char **at) {
    skip(at, "\n");
    if (**at == '"') {
        skip_string(at);
    } else if (**at == '{' || **at == '[') {
        const bool is_object = *(*at)++ == '{';
        for (bool first = true; !skip(at, is_object ? "}" : "]") && !skip(at, is_object ? "\n}" : "\n]");
             first = false) {
            REQUIRE(first || skip(at, ","));
            if (is_object) {
                skip_string(at);
                REQUIRE(skip(at, ":"));
            }
            skip_value(at);
        }
    } else if (!skip(at, "true") && !skip(at, "false") && !skip(at, "null")) {
        skip_number(at);
    }
}

size_t check_json(struct buffer *text) {
    size_t count = 0;
    check_text(text);
    for (const char *at = buffer_text(text); *at != '\0'; skip(&at, "\n"), ++count)
        skip_value(&at);
    return count;
}
