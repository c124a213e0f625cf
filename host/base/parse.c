/* Reads the values that users type. */
#include "base/parse.h"

#include "base/buffer.h"
#include "base/clock.h"

#include <ctype.h>
#include <strings.h>

static const char *skip_spaces(const char *text) {
    while (isspace((unsigned char)*text))
        ++text;
    return text;
}

/* Passes over `word` and the spaces around it, if it comes next. */
static bool take(const char **text, const char *word) {
    const char *from = skip_spaces(*text);
    if (strncasecmp(from, word, strlen(word)) != 0)
        return false;
    *text = skip_spaces(from + strlen(word));
    return true;
}

static bool is_word(const char *text, const char *word) {
    return take(&text, word) && *text == '\0';
}

static bool take_whole(const char **text, uint64_t *number) {
    const char *from = skip_spaces(*text);
    if (!isdigit((unsigned char)*from))
        return false;
    for (*number = 0; isdigit((unsigned char)*from); ++from) {
        if (__builtin_mul_overflow(*number, 10U, number) || __builtin_add_overflow(*number, *from - '0', number))
            return false;
    }
    *text = from;
    return true;
}

/* This doesn't use strtod, which follows the program's locale, and takes "inf", signs and hexadecimal. */
static bool take_decimal(const char **text, double *number) {
    uint64_t whole = 0;
    const bool has_whole = take_whole(text, &whole);
    *number = (double)whole;
    *text = has_whole ? *text : skip_spaces(*text);
    if (**text != '.' || !isdigit((unsigned char)(*text)[1]))
        return has_whole;
    double scale = 1;
    for (++*text; isdigit((unsigned char)**text); ++*text) {
        scale /= 10;
        *number += (**text - '0') * scale;
    }
    return true;
}

bool parse_bytes(const char *text, uint64_t *bytes, struct problem *problem) {
    static const char *const prefixes[] = {"k", "m", "g", "t"};
    double number;
    if (take_decimal(&text, &number)) {
        for (unsigned i = 0; i < sizeof prefixes / sizeof *prefixes; ++i) {
            if (take(&text, prefixes[i])) {
                number *= (double)(UINT64_C(1024) << 10 * i);
                take(&text, "i");
                break;
            }
        }
        if ((is_word(text, "") || is_word(text, "b") || is_word(text, "bytes")) && number < 0x1p63) {
            *bytes = (uint64_t)number;
            return true;
        }
    }
    return problem_set(problem, "expected a size, such as 64K, 4M or 1GiB");
}

/* Passes over a unit of time, and returns its nanoseconds, or 0 if none comes next. */
static int64_t take_time_unit(const char **text) {
    static const struct {
        const char *names[5];
        int64_t ns;
    } units[] = {{{"us"}, NS_PER_US},
                 {{"ms", "msec"}, NS_PER_MS},
                 {{"s", "sec", "secs", "second", "seconds"}, NS_PER_S},
                 {{"m", "min", "mins", "minute", "minutes"}, 60 * NS_PER_S},
                 {{"h", "hr", "hrs", "hour", "hours"}, 3600 * NS_PER_S},
                 {{"d", "day", "days"}, 86400 * NS_PER_S}};
    for (size_t i = 0; i < sizeof units / sizeof *units; ++i) {
        for (size_t j = 0; j < 5 && units[i].names[j] != NULL; ++j) {
            const char *rest = *text;
            if (take(&rest, units[i].names[j]) && !isalpha((unsigned char)*rest)) {
                *text = rest;
                return units[i].ns;
            }
        }
    }
    return 0;
}

bool parse_duration(const char *text, int64_t *ns, struct problem *problem) {
    if (is_word(text, "off") || is_word(text, "none"))
        text = "0";
    double sum = 0;
    double number;
    for (bool first = true; take_decimal(&text, &number); first = false) {
        const int64_t unit_ns = first && is_word(text, "") ? NS_PER_S : take_time_unit(&text);
        sum += number * (double)unit_ns;
        if (unit_ns == 0 || sum >= 0x1p62)
            break;
        if (is_word(text, "")) {
            *ns = (int64_t)(sum + 0.5);
            return true;
        }
    }
    return problem_set(problem, "expected a time, such as 500ms, 10s or 5min");
}

bool parse_choice(const char *text, const char *const *words, size_t *index, struct problem *problem) {
    for (*index = 0; words[*index] != NULL; ++*index) {
        if (is_word(text, words[*index]))
            return true;
    }
    struct buffer list = {0};
    for (size_t i = 0; words[i] != NULL; ++i)
        buffer_printf(&list, "%s%s", i == 0 ? "" : words[i + 1] != NULL ? ", " : " or ", words[i]);
    problem_set(problem, "expected %s", buffer_text(&list));
    buffer_free(&list);
    return false;
}

bool parse_switch(const char *text, bool *on, struct problem *problem) {
    size_t index;
    if (!parse_choice(text, (const char *const[]){"off", "on", "no", "yes", "false", "true", "0", "1", NULL}, &index,
                      problem))
        return problem_set(problem, "expected on or off");
    *on = index % 2 == 1;
    return true;
}

static const char *const level_names[] = {"debug", "info", "warn", "error", "off", NULL};
static const devlog_level levels[] = {DEVLOG_LEVEL_DEBUG, DEVLOG_LEVEL_INFO, DEVLOG_LEVEL_WARN, DEVLOG_LEVEL_ERROR,
                                      DEVLOG_LEVEL_OFF};

bool parse_level(const char *text, devlog_level *level, struct problem *problem) {
    text = is_word(text, "warning") ? "warn" : is_word(text, "none") ? "off" : text;
    size_t index;
    if (!parse_choice(text, level_names, &index, problem))
        return false;
    *level = levels[index];
    return true;
}

const char *level_name(unsigned level) {
    size_t index = 0;
    while (level_names[index + 1] != NULL && level >= (unsigned)levels[index + 1])
        ++index;
    return level_names[index];
}

static bool take_range(const char **text, uint64_t *first, uint64_t *last) {
    if (!take_whole(text, first))
        return false;
    *last = *first;
    if ((take(text, "-") || take(text, "..")) && !take_whole(text, last))
        *last = UINT64_MAX;
    return *first <= *last;
}

bool parse_range(const char *text, uint64_t *first, uint64_t *last, struct problem *problem) {
    return (take_range(&text, first, last) && is_word(text, "")) ||
           problem_set(problem, "expected a number or one rising range, such as 3, 0-31 or 32-");
}
