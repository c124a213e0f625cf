/* Turns entries into the payload of a chunk, and back.
 *
 * Lanes mostly differ from their neighbours by a constant, and an entry from the one before it by little. So the first
 * record of each entry goes in one column, and the steps from lane to lane in another, where they make long runs. */
#include "archive/columns.h"

struct shape {
    struct archive_shape stored;
    size_t start;       /* The index of the word at which its columns start. */
    size_t first_start; /* The index at which its words start in `firsts`. */
    uint32_t entries_done;
    uint32_t steps_done;
};

static struct shape *shapes_of(const struct columns *columns) {
    return (struct shape *)(void *)columns->shapes.bytes;
}

static size_t shape_count(const struct columns *columns) {
    return columns->shapes.size / sizeof(struct shape);
}

void columns_free(struct columns *columns) {
    buffer_free(&columns->shapes);
    buffer_free(&columns->firsts);
}

/* Gives each shape its place after the fields, and begins a pass. Returns false if they need over `most` words. */
static bool lay_out(struct columns *columns, uint32_t field_count, uint32_t most) {
    uint64_t words = (uint64_t)field_count * columns->entry_count;
    size_t firsts = 0;
    for (size_t i = 0; i < shape_count(columns) && words <= most; ++i) {
        struct shape *shape = &shapes_of(columns)[i];
        shape->start = words;
        shape->first_start = firsts;
        words += (uint64_t)shape->stored.words * shape->stored.record_count;
        firsts += shape->stored.words;
    }
    if (words > most || columns->shapes.failed || buffer_reserve(&columns->firsts, firsts * sizeof(uint32_t)) == NULL)
        return false;
    memset(columns->firsts.bytes, 0, firsts * sizeof(uint32_t));
    memset(columns->fields, 0, sizeof columns->fields);
    columns->word_count = (uint32_t)words;
    columns->next = 0;
    return true;
}

/* A difference is stored with its sign in the lowest bit, so that a small one has zeros in its higher planes. */
static inline void put(uint8_t *restrict planes, size_t plane_bytes, size_t index, uint32_t difference) {
    const uint32_t word = difference << 1 ^ (0U - (difference >> 31));
    planes[index] = (uint8_t)word;
    planes[index + plane_bytes] = (uint8_t)(word >> 8);
    planes[index + plane_bytes * 2] = (uint8_t)(word >> 16);
    planes[index + plane_bytes * 3] = (uint8_t)(word >> 24);
}

static inline uint32_t get(const uint8_t *planes, size_t plane_bytes, size_t index) {
    const uint32_t word = planes[index] | (uint32_t)planes[index + plane_bytes] << 8 |
                          (uint32_t)planes[index + plane_bytes * 2] << 16 |
                          (uint32_t)planes[index + plane_bytes * 3] << 24;
    return word >> 1 ^ (0U - (word & 1));
}

/* Where one word of the next entry of a shape is, in its body and in the columns. */
struct place {
    size_t offset, stride;
    size_t first, steps;
    uint32_t *last_first;
};

static inline struct place place_of(const struct columns *columns, const struct shape *shape, uint32_t count,
                                    uint32_t word) {
    const struct archive_shape *stored = &shape->stored;
    const size_t offset = entry_word_offset(stored->fixed_words, count, 0, word);
    const size_t step_count = stored->record_count - stored->entry_count;
    return (struct place){
        .offset = offset,
        .stride = entry_word_offset(stored->fixed_words, count, 1, word) - offset,
        .first = shape->start + (size_t)word * stored->entry_count + shape->entries_done,
        .steps = shape->start + (size_t)stored->words * stored->entry_count + word * step_count + shape->steps_done,
        .last_first = (uint32_t *)(void *)columns->firsts.bytes + shape->first_start + word,
    };
}

static uint32_t records_in(const uint32_t fields[FIELD_COUNT]) {
    return fields[FIELD_LANES] != 0 ? (uint32_t)__builtin_popcount(fields[FIELD_LANES]) : 1;
}

static void advance(struct columns *columns, struct shape *shape, uint32_t count) {
    shape->entries_done += 1;
    shape->steps_done += count - 1;
    columns->next += 1;
}

/* The members of an entry that are stored as they are. */
/* clang-format off */
#define PLAIN_FIELDS(each)                                                                                             \
    each(FIELD_SEQ, seq) each(FIELD_TIME, time_ns) each(FIELD_LAUNCH, launch) each(FIELD_GRID_ID, grid_id)             \
    each(FIELD_LANES, lanes) each(FIELD_WARP, warp) each(FIELD_BLOCK, block) each(FIELD_BLOCK_SIZE, block_size)        \
    each(FIELD_GRAPH, graph) each(FIELD_NODE, node) each(FIELD_REPLAY, replay)
/* clang-format on */
#define STORE(field, member) memcpy(&fields[field], &entry->member, sizeof entry->member);
#define LOAD(field, member) memcpy(&entry->member, &fields[field], sizeof entry->member);

/* Returns a shape's index. One that has dropped out of the cache is listed a second time, which only costs room. */
static uint32_t find_shape(struct encoder *encoder, const struct archive_shape *wanted) {
    struct columns *columns = &encoder->columns;
    const uint32_t hash = devlog_mix(wanted->site, wanted->ring << 12 ^ wanted->words << 20);
    uint32_t *recent = &encoder->recent_shapes[hash % ENCODER_SHAPE_SLOTS];
    if (*recent >= shape_count(columns) ||
        memcmp(&shapes_of(columns)[*recent].stored, wanted, offsetof(struct archive_shape, entry_count)) != 0) {
        *recent = (uint32_t)shape_count(columns);
        buffer_add(&columns->shapes, &(struct shape){.stored = *wanted}, sizeof(struct shape));
    }
    return *recent;
}

void encoder_add(struct encoder *encoder, uint32_t ring, const struct entry *entry) {
    uint32_t fields[FIELD_COUNT] = {0};
    struct archive_shape wanted = {.ring = ring};
    if (entry->site != NULL) {
        PLAIN_FIELDS(STORE)
        wanted.site = entry->site->number;
        wanted.fixed_words = entry->site->word_count;
        wanted.words = entry->body_bytes / 4 / records_in(fields);
    } else {
        STORE(FIELD_SEQ, seq)
        STORE(FIELD_TIME, time_ns)
        STORE(FIELD_LOST, count)
        fields[FIELD_EXACT] = entry->exact;
    }
    const uint32_t count = records_in(fields), body_bytes = wanted.words * count * 4;
    encoder->ring_bytes += sizeof(struct devlog_entry) + body_bytes;
    fields[FIELD_SHAPE] = find_shape(encoder, &wanted);
    if (encoder->columns.shapes.failed)
        return;
    struct archive_shape *shape = &shapes_of(&encoder->columns)[fields[FIELD_SHAPE]].stored;
    shape->entry_count += 1;
    shape->record_count += count;
    encoder->columns.entry_count += 1;
    buffer_add(&encoder->rows, fields, sizeof fields);
    buffer_add(&encoder->rows, entry->body, body_bytes);
}

/* Puts one row's fields and body into the columns, and returns the next row. */
static const uint32_t *encode_row(struct columns *columns, const uint32_t *fields) {
    uint8_t *const planes = columns->planes;
    const size_t plane_bytes = columns->word_count, entry_count = columns->entry_count, row = columns->next;
    for (size_t field = 0; field < FIELD_COUNT; ++field)
        put(planes, plane_bytes, field * entry_count + row, fields[field] - columns->fields[field]);
    memcpy(columns->fields, fields, sizeof columns->fields);

    struct shape *shape = &shapes_of(columns)[fields[FIELD_SHAPE]];
    const uint32_t count = records_in(fields), *body = fields + FIELD_COUNT;
    for (uint32_t word = 0; word < shape->stored.words; ++word) {
        const struct place place = place_of(columns, shape, count, word);
        const uint32_t *value = body + place.offset / 4;
        const size_t stride = place.stride / 4;
        put(planes, plane_bytes, place.first, *value - *place.last_first);
        *place.last_first = *value;
        for (size_t step = 0; step < count - 1; ++step, value += stride)
            put(planes, plane_bytes, place.steps + step, value[stride] - value[0]);
    }
    advance(columns, shape, count);
    return body + (size_t)shape->stored.words * count;
}

void encoder_finish(struct encoder *encoder, struct buffer *payload) {
    struct columns *columns = &encoder->columns;
    payload->size = 0;
    payload->failed |= encoder->rows.failed || !lay_out(columns, FIELD_COUNT, ARCHIVE_MAX_RAW_BYTES / 4);
    const struct archive_entries header = {columns->entry_count, (uint32_t)shape_count(columns), FIELD_COUNT,
                                           columns->word_count};
    buffer_add(payload, &header, sizeof header);
    for (size_t i = 0; i < header.shape_count; ++i)
        buffer_add(payload, &shapes_of(columns)[i].stored, sizeof(struct archive_shape));
    columns->planes = (uint8_t *)buffer_reserve(payload, (size_t)header.word_count * 4);
    if (!payload->failed) {
        for (const uint32_t *row = (const void *)encoder->rows.bytes; columns->next < columns->entry_count;)
            row = encode_row(columns, row);
        payload->size += (size_t)header.word_count * 4;
    }
    columns->shapes.size = encoder->rows.size = encoder->ring_bytes = columns->entry_count = 0;
}

void encoder_free(struct encoder *encoder) {
    columns_free(&encoder->columns);
    buffer_free(&encoder->rows);
}

static bool shape_valid(const struct archive_shape *shape) {
    return shape->ring < ARCHIVE_MAX_RINGS && shape->words <= ENTRY_MAX_BODY_BYTES / 4 &&
           shape->fixed_words <= shape->words && shape->entry_count >= 1 && shape->entry_count <= shape->record_count;
}

bool decoder_begin(struct columns *columns, const struct buffer *payload) {
    struct archive_entries header;
    columns->shapes.size = columns->entry_count = 0;
    if (payload->size < sizeof header)
        return false;
    memcpy(&header, payload->bytes, sizeof header);
    const uint64_t planes_offset = sizeof header + (uint64_t)header.shape_count * sizeof(struct archive_shape);
    if (header.field_count < FIELD_COUNT || planes_offset + (uint64_t)header.word_count * 4 > payload->size)
        return false;
    for (size_t i = 0; i < header.shape_count; ++i) {
        struct shape shape = {0};
        memcpy(&shape.stored, payload->bytes + sizeof header + i * sizeof shape.stored, sizeof shape.stored);
        if (!shape_valid(&shape.stored))
            return false;
        buffer_add(&columns->shapes, &shape, sizeof shape);
    }
    columns->planes = (uint8_t *)payload->bytes + planes_offset;
    columns->entry_count = header.entry_count;
    if (!lay_out(columns, header.field_count, header.word_count) || columns->word_count != header.word_count) {
        columns->entry_count = 0;
        return false;
    }
    return true;
}

static bool fits(const struct shape *shape, const uint32_t fields[FIELD_COUNT]) {
    const struct archive_shape *stored = &shape->stored;
    const uint32_t count = records_in(fields);
    return (fields[FIELD_LANES] == 0) == (stored->site == 0) && shape->entries_done < stored->entry_count &&
           count - 1 <= stored->record_count - stored->entry_count - shape->steps_done &&
           stored->words * count * 4 <= ENTRY_MAX_BODY_BYTES;
}

/* The fields of one entry lie far apart, so they are read for a run of entries at once. A loop of constant length
 * compiles to vector instructions. */
static void read_differences(struct columns *columns) {
    const size_t left = columns->entry_count - columns->next;
    for (size_t field = 0; field < FIELD_COUNT; ++field) {
        const uint8_t *from = columns->planes + field * columns->entry_count + columns->next;
        uint32_t run[DECODER_RUN] = {0};
        if (left >= DECODER_RUN) {
            for (size_t i = 0; i < DECODER_RUN; ++i)
                run[i] = get(from, columns->word_count, i);
        } else {
            for (size_t i = 0; i < left; ++i)
                run[i] = get(from, columns->word_count, i);
        }
        memcpy(columns->differences[field], run, sizeof run);
    }
}

const struct archive_shape *decoder_next(struct columns *columns, struct entry *entry, struct buffer *room) {
    const uint8_t *const planes = columns->planes;
    const size_t plane_bytes = columns->word_count;
    uint32_t *fields = columns->fields;
    const size_t in_run = columns->next % DECODER_RUN;
    if (in_run == 0)
        read_differences(columns);
    for (size_t field = 0; field < FIELD_COUNT; ++field)
        fields[field] += columns->differences[field][in_run];
    struct shape *shape = fields[FIELD_SHAPE] < shape_count(columns) ? &shapes_of(columns)[fields[FIELD_SHAPE]] : NULL;
    const uint32_t count = records_in(fields);
    const bool valid = shape != NULL && fits(shape, fields);
    uint8_t *body = valid ? (uint8_t *)buffer_reserve(room, (size_t)shape->stored.words * count * 4) : NULL;
    if (body == NULL) {
        columns->entry_count = 0;
        return NULL;
    }

    *entry = (struct entry){.count = count, .shown = fields[FIELD_LANES], .exact = true};
    PLAIN_FIELDS(LOAD)
    if (shape->stored.site != 0) {
        entry->body = body;
        entry->body_bytes = shape->stored.words * count * 4;
    } else {
        LOAD(FIELD_LOST, count)
        entry->exact = fields[FIELD_EXACT] != 0;
    }
    for (uint32_t word = 0; word < shape->stored.words; ++word) {
        const struct place place = place_of(columns, shape, count, word);
        uint32_t value = *place.last_first += get(planes, plane_bytes, place.first);
        memcpy(body + place.offset, &value, sizeof value);
        for (size_t rank = 1; rank < count; ++rank) {
            value += get(planes, plane_bytes, place.steps + rank - 1);
            memcpy(body + place.offset + rank * place.stride, &value, sizeof value);
        }
    }
    advance(columns, shape, count);
    return &shape->stored;
}
