/* Reads and writes the text of a filter, and matches kernels' names against it. */
#include "base/statement_filter.h"

#include "base/parse.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define SPACES " \t\n\v\f\r"
#define SEPARATORS SPACES ",;"
#define PADDING SEPARATORS "\"'"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define EXAMPLE "such as block=3,thread=0-31 or lane=0,file=attn.cu"
#define VALUE_BYTES 1024U

static const struct {
    const char *const names[7]; /* The usual name comes first. */
    uint64_t highest_first;     /* A range that starts above this could hold nothing. */
} keys[KEY_COUNT] = {
    [KEY_BLOCK_X] = {{"block", "blocks", "blockIdx", "block.x", "blocks.x", "blockIdx.x"}, UINT32_MAX},
    [KEY_BLOCK_Y] = {{"block.y", "blocks.y", "blockIdx.y"}, UINT32_MAX},
    [KEY_BLOCK_Z] = {{"block.z", "blocks.z", "blockIdx.z"}, UINT32_MAX},
    [KEY_THREAD_X] = {{"thread", "threads", "threadIdx", "thread.x", "threads.x", "threadIdx.x"}, UINT32_MAX},
    [KEY_THREAD_Y] = {{"thread.y", "threads.y", "threadIdx.y"}, UINT32_MAX},
    [KEY_THREAD_Z] = {{"thread.z", "threads.z", "threadIdx.z"}, UINT32_MAX},
    [KEY_WARP] = {{"warp", "warps"}, 31},
    [KEY_LANE] = {{"lane", "lanes"}, 31},
    [KEY_FILE] = {{"file"}, UINT32_MAX},
    [KEY_KERNEL] = {{"kernel", "kernels"}, 0},
    [KEY_LAUNCH] = {{"launch", "launches"}, UINT64_MAX}};

/* One KEY=VALUE of the text. */
struct item {
    char name[32];
    enum filter_key key; /* KEY_COUNT if the name is not that of a filter's key. */
    char value[VALUE_BYTES];
};

/* If a name and an equals sign come next, returns the name's size, and otherwise 0. */
static size_t name_bytes(const char *text) {
    const size_t bytes = strspn(text, LETTERS) > 0 ? strspn(text, LETTERS "._") : 0;
    return text[bytes + strspn(text + bytes, SPACES)] == '=' ? bytes : 0;
}

static enum filter_key find_key(const char *name) {
    for (enum filter_key key = 0; key < KEY_COUNT; ++key) {
        for (const char *const *known = keys[key].names; *known != NULL; ++known) {
            if (strcasecmp(*known, name) == 0)
                return key;
        }
    }
    return KEY_COUNT;
}

static void trim_end(char *text) {
    for (size_t bytes = strlen(text); bytes > 0 && strchr(PADDING, text[bytes - 1]) != NULL;)
        text[--bytes] = '\0';
}

/* A value runs up to the next key, so that a file's or a kernel's name may hold spaces and commas. */
static bool take_item(const char **text, struct item *item, struct problem *problem) {
    const size_t bytes = name_bytes(*text);
    if (bytes == 0)
        return problem_set(problem, "expected KEY=VALUE where it says \"%.40s\", " EXAMPLE, *text);
    (void)snprintf(item->name, sizeof item->name, "%.*s", (int)bytes, *text);
    item->key = find_key(item->name);
    const bool is_name = item->key == KEY_FILE || item->key == KEY_KERNEL;
    const char *value = strchr(*text, '=') + 1;
    const char *end = value;
    while (*end != '\0' && ((is_name && strchr(SEPARATORS, end[-1]) == NULL) || name_bytes(end) == 0))
        ++end;
    *text = end;
    value += strspn(value, PADDING "=");
    if (end - value >= (ptrdiff_t)sizeof item->value)
        return problem_set(problem, "the value of %s= is too long", item->name);
    (void)snprintf(item->value, sizeof item->value, "%.*s", (int)(end - value), value);
    trim_end(item->value);
    return true;
}

static bool read_range(const char *text, enum filter_key key, struct statement_filter *filter,
                       struct problem *problem) {
    const char *name = key == KEY_FILE ? "the lines of file" : keys[key].names[0];
    if (!parse_range(text, &filter->ranges[key].first, &filter->ranges[key].last, problem))
        return problem_set(problem, "expected one number or rising range for %s=, such as 3, 4-7 or 8-", name);
    if (filter->ranges[key].first > keys[key].highest_first)
        return problem_set(problem, "the highest number for %s= is %" PRIu64, name, keys[key].highest_first);
    return key != KEY_LAUNCH || filter->ranges[key].last > 0 || problem_set(problem, "launches count from 1");
}

static bool read_name(const char *text, enum filter_key key, char name[FILTER_NAME_BYTES], struct problem *problem) {
    if (*text == '\0' || (key == KEY_FILE && text[strlen(text) - 1] == '/'))
        return problem_set(problem, "expected a name, such as %s",
                           key == KEY_FILE ? "file=attn.cu or file=attn.cu:40-90" : "kernel=softmax or kernel=*gemm*");
    if (snprintf(name, FILTER_NAME_BYTES, "%s", text) >= (int)FILTER_NAME_BYTES)
        return problem_set(problem, "the name for %s= is over %u bytes; give only a part of it", keys[key].names[0],
                           FILTER_NAME_BYTES - 1);
    return true;
}

/* Whether more follows a file's extension, as in "a.cu,b.cu" or "a.cu(40)". That would silently match nothing. */
static bool runs_past_extension(const char *name) {
    for (const char *dot = name; (dot = strchr(dot, '.')) != NULL; ++dot) {
        const size_t letters = strspn(dot + 1, LETTERS);
        if (letters > 0 && strspn(dot + 1 + letters, SEPARATORS "|:(") > 0)
            return true;
    }
    return false;
}

/* Passes over one character, or over a whole group in brackets. */
static const char *skip_part(const char *at) {
    int depth = 0;
    do {
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
        ++at;
    } while (depth > 0 && *at != '\0');
    return at;
}

/* A kernel's name has commas only within brackets, and outside them its only space follows "void". A wildcard may
 * stand for an opening bracket, as in "*128, 64*". */
static bool lists_kernels(const char *pattern) {
    bool wild = false;
    const char *start = pattern + (strncmp(pattern, "void ", 5) == 0 ? 5 : 0);
    for (const char *at = start; *at != '\0'; at = skip_part(at)) {
        if (*at == ';' || *at == '|' || (*at == ',' && (!wild || at[-1] == '*')) ||
            (*at == ' ' && !wild && at > start && isalnum((unsigned char)at[1])))
            return true;
        wild |= *at == '*';
    }
    return false;
}

static bool read_kernel(const char *text, struct statement_filter *filter, struct problem *problem) {
    if (lists_kernels(text))
        return problem_set(problem, "kernel= takes one pattern, such as *gemm* or gemm<128, *>, and not \"%.40s\"",
                           text);
    return read_name(text, KEY_KERNEL, filter->kernel, problem);
}

static bool read_file(char *text, struct statement_filter *filter, struct problem *problem) {
    char *colon = strrchr(text, ':');
    if (colon != NULL)
        *colon = '\0';
    trim_end(text);
    if (strpbrk(text, "*?") != NULL)
        return problem_set(problem, "file= takes one file's name and no wildcard, such as file=attn.cu");
    if (runs_past_extension(text))
        return problem_set(problem, "file= takes one file, with any lines after one colon, such as file=attn.cu:40-90");
    return read_name(text, KEY_FILE, filter->file, problem) &&
           read_range(colon != NULL ? colon + 1 : "0-", KEY_FILE, filter, problem);
}

static bool read_key(struct item *item, struct statement_filter *filter, struct problem *problem) {
    if (item->key == KEY_COUNT)
        return problem_set(problem,
                           "a filter has no key \"%s\"; expected block=, thread=, warp=, lane=, file=, kernel= or "
                           "launch=",
                           item->name);
    if (filter_has(filter, item->key))
        return problem_set(problem, "%s= is given twice; a filter takes one value for each key",
                           keys[item->key].names[0]);
    filter->given |= 1U << item->key;
    if (item->key == KEY_FILE)
        return read_file(item->value, filter, problem);
    return item->key == KEY_KERNEL ? read_kernel(item->value, filter, problem)
                                   : read_range(item->value, item->key, filter, problem);
}

static bool means_no_filter(const char *text) {
    size_t index;
    struct problem ignored;
    return parse_choice(text, (const char *const[]){"", "all", "none", "off", NULL}, &index, &ignored);
}

bool filter_parse(const char *text, struct statement_filter *filter, struct problem *problem) {
    struct statement_filter read = {0};
    struct item item = {0};
    for (text = means_no_filter(text) ? "" : text + strspn(text, PADDING); *text != '\0';) {
        if (!take_item(&text, &item, problem) || !read_key(&item, &read, problem))
            return false;
    }
    *filter = read;
    return true;
}

static bool read_setting(struct item *item, struct setting_change *change, struct problem *problem) {
    struct problem cause;
    if (strcasecmp(item->name, "level") == 0) {
        if (change->level != DEVLOG_LEVEL_DEFAULT)
            return problem_set(problem, "level= is given twice");
        return parse_level(item->value, &change->level, &cause) ||
               problem_set(problem, "there is no level \"%.40s\"; %.200s", item->value, cause.text);
    }
    change->has_filter = true;
    if (strcasecmp(item->name, "filter") == 0)
        return means_no_filter(item->value) ||
               problem_set(problem, "\"%.40s\" is not a filter; expected all, or keys " EXAMPLE, item->value);
    if (item->key == KEY_COUNT)
        return problem_set(problem,
                           "\"%s\" can't be set; expected level=, or filter= with block=, thread=, warp=, lane=, "
                           "file=, kernel= or launch=",
                           item->name);
    return read_key(item, &change->filter, problem);
}

bool setting_change_parse(const char *text, struct setting_change *change, struct problem *problem) {
    *change = (struct setting_change){.level = DEVLOG_LEVEL_DEFAULT};
    struct item item = {0};
    for (text += strspn(text, PADDING); *text != '\0';) {
        if (!take_item(&text, &item, problem) || !read_setting(&item, change, problem))
            return false;
    }
    return true;
}

static void add_range(struct buffer *out, uint64_t first, uint64_t last) {
    buffer_printf(out, "%" PRIu64 "%s", first, last != first ? "-" : "");
    if (last != first && last != UINT64_MAX)
        buffer_printf(out, "%" PRIu64, last);
}

void filter_add_text(struct buffer *out, const struct statement_filter *filter) {
    if (filter->given == 0)
        buffer_add_text(out, "all");
    for (enum filter_key key = 0; key < KEY_COUNT; ++key) {
        if (!filter_has(filter, key))
            continue;
        const uint64_t first = filter->ranges[key].first;
        const uint64_t last = filter->ranges[key].last;
        const bool is_first = (filter->given & ((1U << key) - 1U)) == 0;
        buffer_printf(out, "%s%s=", is_first ? "" : ",", keys[key].names[0]);
        if (key == KEY_KERNEL || key == KEY_FILE)
            buffer_add_text(out, key == KEY_FILE ? filter->file : filter->kernel);
        /* A name with a colon needs its lines, or the end of the name would be read as them. */
        if (key == KEY_KERNEL || (key == KEY_FILE && first == 0 && last == UINT64_MAX && !strchr(filter->file, ':')))
            continue;
        buffer_add_text(out, key == KEY_FILE ? ":" : "");
        add_range(out, first, last);
    }
}

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || (letter != '\0' && strchr("_?[]", letter) != NULL);
}

/* Copies a name or a pattern with only those spaces that part two words, since people and demanglers differ in the
 * rest. */
static void copy_tightly(char to[VALUE_BYTES], const char *from, size_t bytes) {
    size_t used = 0;
    for (size_t i = 0; i < bytes && used < VALUE_BYTES - 1; ++i) {
        if (from[i] != ' ' || (used > 0 && is_in_word(to[used - 1]) && is_in_word(from[i + 1])))
            to[used++] = from[i];
    }
    to[used] = '\0';
}

/* Tries the whole name, and the name without its parameters, and without its template's arguments too. */
static bool matches_a_start(const char *pattern, const char *name) {
    for (const char *end = name;; end = skip_part(end)) {
        char start[VALUE_BYTES];
        if (*end == '\0' || (end > name && (*end == '(' || *end == '<'))) {
            copy_tightly(start, name, (size_t)(end - name));
            if (fnmatch(pattern, start, FNM_NOESCAPE) == 0)
                return true;
        }
        if (*end == '\0')
            return false;
    }
}

bool filter_shows_kernel(const struct statement_filter *filter, const char *name) {
    if (!filter_has(filter, KEY_KERNEL))
        return true;
    char pattern[VALUE_BYTES];
    copy_tightly(pattern, filter->kernel, strlen(filter->kernel));
    if (matches_a_start(pattern, name))
        return true;
    /* The result's type and the namespaces may be left out too. */
    for (const char *at = name; *at != '\0'; at = skip_part(at)) {
        const size_t prefix = *at == ' ' ? 1 : strncmp(at, "::", 2) == 0 ? 2 : 0;
        if (prefix > 0 && matches_a_start(pattern, at + prefix))
            return true;
    }
    return false;
}
