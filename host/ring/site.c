/* Checks and decodes the sites that writers have published in a ring. */
#include "ring/site.h"

#include "base/buffer.h"
#include "base/source_file.h"
#include "ring/names.h"

#include <stdlib.h>

#define MAX_SITE_BYTES 32768U /* A statement's text is limited to half of this. */

/* Pointers to the parts of a site, in a private copy of its bytes. */
struct parts {
    struct devlog_site fixed;
    const uint8_t *types;
    uint32_t argument_count;
    const char *function, *file, *written, *format, *end;
};

static const char *after_string(const char *text, const char *end) {
    const char *nul = text != NULL && text < end ? memchr(text, '\0', (size_t)(end - text)) : NULL;
    return nul != NULL ? nul + 1 : NULL;
}

static uint64_t key_add_bytes(uint64_t key, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; ++i)
        key = devlog_key_add(key, ((const uint8_t *)bytes)[i]);
    return key;
}

/* `key` covers the site's strings. This adds the rest, and compares the result with the stored key. */
static bool key_matches(const struct parts *parts, uint64_t key) {
    key = key_add_bytes(key, parts->types, parts->argument_count);
    key = devlog_key_add(devlog_key_add(key, parts->fixed.line), parts->fixed.traits);
    return (key ^ parts->fixed.key) <= DEVLOG_SITE_MASK;
}

/* A format may hold a NUL of its own, and shapes may follow it. So the text ends after whichever NUL in the site's last
 * granule makes the key agree. Returns NULL if none does. */
static const char *find_end(const struct parts *parts, const char *limit) {
    const size_t function_size = (size_t)(parts->file - parts->function);
    const char *at =
        limit - parts->format > DEVLOG_SITE_GRANULE_BYTES ? limit - DEVLOG_SITE_GRANULE_BYTES : parts->format;
    uint64_t key = key_add_bytes(DEVLOG_KEY_SEED, parts->function, function_size) << 16 | function_size;
    key = key_add_bytes(key, parts->file, (size_t)(at - parts->file));
    for (; at < limit; ++at) {
        key = devlog_key_add(key, (uint8_t)*at);
        if (*at == '\0' && key_matches(parts, key))
            return at + 1;
    }
    return NULL;
}

/* Returns whether the site is whole. If it isn't, the strings that were not found are NULL. */
static bool find_parts(const char *bytes, size_t size, struct parts *parts) {
    *parts = (struct parts){0};
    memcpy(&parts->fixed, bytes, sizeof parts->fixed);
    parts->argument_count = parts->fixed.traits >> 16;
    if (parts->argument_count > DEVLOG_MAX_ARGS || (parts->fixed.traits & 0xff) == 0)
        return false;
    parts->types = (const uint8_t *)bytes + sizeof parts->fixed;
    parts->function = (const char *)parts->types + parts->argument_count;
    parts->file = after_string(parts->function, bytes + size);
    parts->written = after_string(parts->file, bytes + size);
    parts->format = after_string(parts->written, bytes + size);
    parts->end = parts->format != NULL ? find_end(parts, bytes + size) : NULL;
    return parts->end != NULL;
}

static bool type_known(enum devlog_site_kind kind, uint8_t type) {
    const unsigned scalar = type & DEVLOG_SCALAR_MASK, components = type >> DEVLOG_TYPE_SHIFT;
    if (scalar == DEVLOG_SCALAR_STRING)
        return kind != DEVLOG_SITE_MARK && components == 1;
    if (scalar == DEVLOG_SCALAR_SHORT_STRING)
        return kind == DEVLOG_SITE_MARK && components >= 1;
    return shape_knows_number(type);
}

/* Returns the last string of a site's text, which holds its shapes if it has any, or "" if that is its format. */
static const char *shapes_of(const struct parts *parts) {
    const char *nul = memrchr(parts->format, '\0', (size_t)(parts->end - 1 - parts->format));
    return nul != NULL ? nul + 1 : "";
}

/* Decodes the arguments' types. The nodes of their shapes go to `shapes`, and build_site points the arguments at them.
 */
static bool decode_arguments(const struct parts *parts, struct site *site, struct buffer *shapes) {
    const char *spelled = shapes_of(parts);
    for (uint32_t i = 0; i < site->argument_count; ++i) {
        const uint8_t type = parts->types[i];
        uint32_t words = devlog_type_words(type);
        bool known = type_known(site->kind, type);
        if ((type & DEVLOG_SCALAR_MASK) == DEVLOG_SCALAR_COMPOSITE) {
            const size_t root = ITEM_COUNT(struct value_shape, *shapes);
            known = shape_read(&spelled, &words, shapes) && ITEM_COUNT(struct value_shape, *shapes) > root;
            site->sequence_count += known && shape_is_sequence(&ITEMS(struct value_shape, *shapes)[root]);
        }
        site->arguments[i] = (struct site_argument){.scalar = known ? type & DEVLOG_SCALAR_MASK : DEVLOG_SCALAR_NONE,
                                                    .components = type >> DEVLOG_TYPE_SHIFT,
                                                    .type = type,
                                                    .word = (uint16_t)site->word_count,
                                                    .word_count = (uint16_t)words};
        site->word_count += words;
        site->string_count += site->arguments[i].scalar == DEVLOG_SCALAR_STRING;
    }
    site->word_count += site->kind == DEVLOG_SITE_SPAN ? DEVLOG_SPAN_WORDS : 0;
    return !shapes->failed && site->word_count <= DEVLOG_MAX_ENTRY_BYTES / 4;
}

static bool arguments_suit_kind(const struct site *site) {
    if (site->kind == DEVLOG_SITE_PROGRESS)
        return site->argument_count == 3 && site->word_count == 5 && site->string_count + site->sequence_count == 0;
    if (site->kind == DEVLOG_SITE_MARK)
        return site->word_count <= DEVLOG_MARK_WORDS && site->sequence_count == 0;
    return !site->is_tile || site->argument_count == 1;
}

static void add_string(struct buffer *strings, const char *text, size_t length) {
    buffer_add(strings, text, length);
    buffer_add_char(strings, '\0');
}

/* Appends a failure's condition, or an empty string, and then each argument's name. */
static void add_names(struct buffer *strings, const struct parts *parts, bool failure) {
    const size_t first = failure ? 2 : 1;
    struct span pieces[DEVLOG_MAX_ARGS + 2];
    const size_t expected = first + parts->argument_count;
    const size_t count = names_split(parts->written, expected, pieces, sizeof pieces / sizeof *pieces);
    add_string(strings, pieces[0].text, failure ? pieces[0].length : 0);

    for (size_t i = first; i < expected; ++i) {
        if (count != expected) {
            /* A pack or a macro stood for several arguments. */
            buffer_printf(strings, "arg%zu%c", i - first + 1, '\0');
            continue;
        }
        unsigned repeat = 1;
        for (size_t j = first; j < i; ++j)
            repeat +=
                pieces[j].length == pieces[i].length && memcmp(pieces[j].text, pieces[i].text, pieces[i].length) == 0;
        buffer_add(strings, pieces[i].text, pieces[i].length);
        if (repeat > 1)
            buffer_printf(strings, "#%u", repeat);
        buffer_add_char(strings, '\0');
    }
}

static const char *next_string(const char **strings) {
    const char *text = *strings;
    *strings += strlen(text) + 1;
    return text;
}

/* Appends a tile's format, its empty condition, and its argument's name. */
static void add_tile_strings(struct buffer *strings, const char *label, size_t length) {
    for (size_t i = 0; i < length; ++i)
        buffer_add(strings, label[i] == '%' ? "%%" : label + i, label[i] == '%' ? 2 : 1);
    add_string(strings, " %v", 3);
    add_string(strings, "", 0);
    add_string(strings, label, length);
}

/* Makes one allocation that holds the site, its shapes and all its strings. */
static struct site *build_site(const struct parts *parts, const struct site *fixed, const struct buffer *shapes) {
    struct buffer whole = {0};
    buffer_add(&whole, fixed, sizeof *fixed);
    buffer_add(&whole, shapes->bytes, shapes->size);
    buffer_add(&whole, parts->function, (size_t)(parts->written - parts->function));
    size_t length = strlen(parts->format);
    length -= length > 0 && parts->format[length - 1] == '\n';
    if (fixed->is_tile) {
        add_tile_strings(&whole, parts->format, length);
    } else {
        add_string(&whole, parts->format, length);
        add_names(&whole, parts, site_is_failure(fixed));
    }
    if (whole.failed) {
        buffer_free(&whole);
        return NULL;
    }
    struct site *site = (struct site *)(void *)whole.bytes;
    const char *strings = whole.bytes + sizeof *site + shapes->size;
    site->function = next_string(&strings);
    site->file = next_string(&strings);
    site->format = next_string(&strings);
    site->expression = next_string(&strings);
    const struct value_shape *shape = (const void *)(site + 1);
    for (struct site_argument *argument = site->arguments; argument < site->arguments + site->argument_count;
         ++argument) {
        argument->name = next_string(&strings);
        if (argument->scalar == DEVLOG_SCALAR_COMPOSITE) {
            argument->shape = shape;
            shape += shape->nodes;
        }
    }
    return site;
}

uint64_t site_offset(const struct ring *ring, uint32_t number) {
    return (number < DEVLOG_SITE_COUNT ? ring->geometry.sites_offset : ring->geometry.overflow_offset) +
           (uint64_t)number * DEVLOG_SITE_GRANULE_BYTES;
}

/* The numbers that the view has memory for are those below this. */
static uint32_t numbers_held(const struct ring *ring) {
    return ring_overflow(ring) != NULL ? DEVLOG_SITE_LIMIT : DEVLOG_SITE_COUNT;
}

static const uint8_t *site_bytes(const struct ring *ring, uint32_t number) {
    return (number < DEVLOG_SITE_COUNT ? ring_table(ring, ring->geometry.sites_offset) : ring_overflow(ring)) +
           (size_t)number * DEVLOG_SITE_GRANULE_BYTES;
}

/* The size that a site claims to have, or 0 if that can't be right. */
static inline uint32_t claimed_bytes(const struct ring *ring, uint32_t number) {
    uint64_t key;
    ring_copy_shared(&key, site_bytes(ring, number) + offsetof(struct devlog_site, key), sizeof key);
    const uint32_t granules = key & DEVLOG_SITE_MASK;
    const uint32_t bytes = granules * DEVLOG_SITE_GRANULE_BYTES;
    const uint32_t end = number < DEVLOG_SITE_COUNT ? DEVLOG_SITE_COUNT : DEVLOG_SITE_LIMIT;
    return number + granules <= end && bytes <= MAX_SITE_BYTES ? bytes : 0;
}

static struct site *decode_site(const struct ring *ring, uint32_t number, uint32_t size) {
    char copy[MAX_SITE_BYTES];
    ring_copy_shared(copy, site_bytes(ring, number), size);
    struct parts parts;
    if (!find_parts(copy, size, &parts))
        return NULL;
    const uint32_t kind = parts.fixed.traits & 0xff;
    struct site fixed = {.number = number,
                         .bytes = size,
                         .kind = kind <= DEVLOG_SITE_COUNTER && kind != DEVLOG_SITE_TILE ? (enum devlog_site_kind)kind
                                                                                         : DEVLOG_SITE_LOG,
                         .is_tile = kind == DEVLOG_SITE_TILE,
                         .is_sampled = kind == DEVLOG_SITE_SAMPLED,
                         .level = parts.fixed.traits >> 8 & 0xff,
                         .line = parts.fixed.line,
                         .argument_count = parts.argument_count};
    struct buffer shapes = {0};
    const bool valid = decode_arguments(&parts, &fixed, &shapes) && arguments_suit_kind(&fixed);
    struct site *site = valid ? build_site(&parts, &fixed, &shapes) : NULL;
    buffer_free(&shapes);
    return site;
}

/* Returns the site if the view has already decoded it. */
static inline const struct site *decoded(const struct ring *ring, uint32_t number) {
    if (number < DEVLOG_SITE_COUNT)
        return ring->sites[number];
    return number < DEVLOG_SITE_LIMIT && ring->overflow_sites != NULL ? ring->overflow_sites[number] : NULL;
}

const struct site *site_peek(struct ring *ring, uint32_t number) {
    const struct site *site = decoded(ring, number);
    const uint32_t size = site == NULL && number != 0 && number < numbers_held(ring) ? claimed_bytes(ring, number) : 0;
    if (size == 0)
        return site;
    if (number >= DEVLOG_SITE_COUNT && ring->overflow_sites == NULL)
        ring->overflow_sites = (struct site **)calloc(DEVLOG_SITE_LIMIT, sizeof *ring->overflow_sites);
    struct site **sites = number < DEVLOG_SITE_COUNT ? ring->sites : ring->overflow_sites;
    return sites != NULL ? sites[number] = decode_site(ring, number, size) : NULL;
}

const struct site *site_get(struct ring *ring, uint32_t number) {
    const struct site *site = decoded(ring, number);
    if (site != NULL || number == 0 || number >= DEVLOG_SITE_LIMIT)
        return site;
    if (number < site_limit(ring))
        ring_refresh_range(ring, site_offset(ring, number), sizeof(struct devlog_site));
    if (number < numbers_held(ring))
        ring_refresh_range(ring, site_offset(ring, number), claimed_bytes(ring, number));
    return site_peek(ring, number);
}

const struct site *site_next(struct ring *ring, uint32_t after) {
    const struct site *last = decoded(ring, after);
    const uint32_t end = numbers_held(ring);
    const struct site *site = NULL;
    for (uint32_t number = after + (last != NULL ? last->bytes / DEVLOG_SITE_GRANULE_BYTES : 1);
         site == NULL && number < end; ++number)
        site = site_peek(ring, number);
    return site;
}

const struct devlog_site *site_tallies(const struct ring *ring, const struct site *site) {
    return (const void *)site_bytes(ring, site->number);
}

/* A writer stores a site's key first, then its line and its traits, and then its text from the start. */
static bool read_fragment(const struct ring *ring, uint32_t number, uint32_t size, struct site_fragment *fragment) {
    char copy[MAX_SITE_BYTES];
    ring_copy_shared(copy, site_bytes(ring, number), size);
    struct parts parts;
    const bool whole = find_parts(copy, size, &parts);
    const uint32_t kind = parts.fixed.traits & 0xff;
    if (whole || kind == 0 || kind == DEVLOG_SITE_MARK || kind == DEVLOG_SITE_PROGRESS || kind == DEVLOG_SITE_COUNTER)
        return false;
    *fragment = (struct site_fragment){.line = parts.fixed.line};
    /* Unwritten bytes are NULs too, so the file's name is known to be whole only if the next string has begun. */
    const size_t file_bytes =
        parts.format != NULL && parts.written[0] != '\0' ? (size_t)(parts.written - parts.file) : 0;
    if (file_bytes != 0 && file_bytes <= sizeof fragment->file)
        memcpy(fragment->file, parts.file, file_bytes);
    return true;
}

bool site_find_fragment(struct ring *ring, struct site_fragment *fragment) {
    const uint32_t end = numbers_held(ring);
    for (uint32_t number = 1; number < end;) {
        const uint32_t size = claimed_bytes(ring, number);
        if (size != 0 && decoded(ring, number) == NULL && read_fragment(ring, number, size, fragment))
            return true;
        number += size != 0 ? size / DEVLOG_SITE_GRANULE_BYTES : 1;
    }
    return false;
}

const char *site_file_name(const struct site *site) {
    return source_file_name(site->file, site->function);
}

bool site_same_statement(const struct site *a, const struct site *b) {
    return a == b || (a->line == b->line && a->kind == b->kind && strcmp(a->file, b->file) == 0 &&
                      strcmp(a->format, b->format) == 0 && strcmp(a->expression, b->expression) == 0);
}
