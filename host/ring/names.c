/* Splits the text of a macro's arguments into the expressions that name them. */
#include "ring/names.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* Returns the last character of the string or character literal that opens at `at`. */
static const char *end_of_literal(const char *start, const char *at) {
    const char quote = *at;
    const char *token = at;
    while (token > start && isalnum((unsigned char)token[-1]))
        --token;
    if (quote == '\'' && isdigit((unsigned char)*token))
        return at; /* This quote is a digit separator, as in 1'000. */
    const bool raw = quote == '"' && at > start && at[-1] == 'R';
    const size_t delimiter = raw ? strcspn(at + 1, "(") : 0;
    const char *opening = at;
    while (at[1] != '\0') {
        ++at;
        if (raw && *at == ')' && strncmp(at + 1, opening + 1, delimiter) == 0 && at[1 + delimiter] == '"')
            return at + 1 + delimiter;
        if (!raw && *at == quote)
            break;
        if (!raw && *at == '\\' && at[1] != '\0')
            ++at;
    }
    return at;
}

static struct span trimmed(const char *from, const char *to) {
    while (from < to && *from == ' ')
        ++from;
    while (from < to && to[-1] == ' ')
        --to;
    return (struct span){from, (size_t)(to - from)};
}

static size_t split(const char *text, bool templates, struct span *pieces, size_t most) {
    size_t count = 0;
    int depth = 0;
    int angles = 0;
    const char *from = text;
    for (const char *at = text;; ++at) {
        if (*at == '\0' || (*at == ',' && depth == 0 && angles == 0)) {
            if (count < most)
                pieces[count] = trimmed(from, at);
            ++count;
            from = at + 1;
            if (*at == '\0')
                return count;
        } else if (*at == '"' || *at == '\'') {
            at = end_of_literal(text, at);
        } else if (strchr("([{", *at) != NULL) {
            ++depth;
        } else if (strchr(")]}", *at) != NULL) {
            --depth;
        } else if (templates && depth == 0 && at > text) {
            angles += *at == '<' && at[-1] != ' ' && at[-1] != '<' && at[1] != '<' && at[1] != '=';
            angles -= *at == '>' && at[-1] != '-' && angles > 0;
        }
    }
}

size_t names_split(const char *text, size_t expected, struct span *pieces, size_t most) {
    const size_t count = split(text, false, pieces, most);
    return count <= expected ? count : split(text, true, pieces, most);
}
