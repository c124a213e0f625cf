/* Reads an archive, holding one chunk in memory. A chunk's checksum shows that it is whole, not that it is honest. */
#include "archive/reader.h"

#include "archive/reader_state.h"
#include "ring/area.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_TIME_NS (INT64_C(1) << 62) /* Times are below this, so that their differences can't overflow. */

bool archive_has_magic(const void *bytes, size_t size) {
    const size_t whole = sizeof ARCHIVE_MAGIC - 1;
    return size > 0 && memcmp(bytes, ARCHIVE_MAGIC, size < whole ? size : whole) == 0;
}

static void note_damage(struct archive_reader *reader) {
    if (reader->damaged_chunks++ == 0) {
        reader->first_damage = reader->scanner.start;
        reader->damaged_file = reader->chain.first->path;
    }
    reader->in_carried = false;
    ++reader->mishaps;
    reader->process->damaged = true;
}

static bool take_table_room(struct archive_reader *reader, uint64_t bytes) {
    const bool fits = bytes <= ARCHIVE_MAX_TABLE_BYTES - reader->table_bytes;
    reader->table_bytes += fits ? bytes : 0;
    return fits;
}

static struct ring *introduce(struct archive_reader *reader, const char *bytes) {
    struct ring_header header = {0};
    struct problem ignored;
    memcpy(&header, bytes, ARCHIVE_RING_HEADER_BYTES);
    if (ring_is_too_new(&header, reader->name, &reader->too_new))
        return NULL;
    /* A header from further on counts launches that are still to come, and would hide those before them. */
    if (reader->looking_ahead)
        header.state.launch_count = 0;
    if (header.geometry.data_offset > RING_MAX_TABLE_BYTES || !take_table_room(reader, header.geometry.data_offset))
        return NULL;
    struct ring *ring = ring_blank(&header, reader->name, &ignored);
    if (ring == NULL || !process_add(reader->process, ring))
        return NULL;
    ++reader->ring_count;
    return ring;
}

/* How much more memory a ring's copy will take once it has this patch. */
static uint64_t growth_by(struct known_ring *known, const struct archive_patch *patch) {
    const struct ring_geometry *shape = &known->ring->geometry;
    if (shape->overflow_offset != 0 && patch->offset >= shape->overflow_offset) {
        const bool is_first = !known->has_overflow;
        known->has_overflow = true;
        return is_first ? RING_OVERFLOW_BYTES : 0;
    }
    const uint64_t heap_end = shape->heap_offset + ring_heap_bytes(known->ring), end = patch->offset + patch->size;
    return end > heap_end ? end - heap_end : 0;
}

/* Looking ahead takes only what never changes once it is written: the directory, the sites and the heap. */
static bool is_timeless(const struct ring_geometry *shape, uint64_t offset) {
    return (offset >= sizeof(struct ring_header) && offset < shape->kept_offset) || offset >= shape->heap_offset;
}

static bool apply_patch(struct archive_reader *reader, const struct archive_patch *patch, const char *bytes) {
    struct known_ring *known = &reader->rings[patch->ring];
    if (known->ring == NULL && patch->offset == 0 && patch->size >= ARCHIVE_RING_HEADER_BYTES)
        return (known->ring = introduce(reader, bytes)) != NULL;
    if (known->ring == NULL)
        return reader->mishaps > 0; /* Its ring was lost to damage that has been counted. */
    if (reader->looking_ahead && !is_timeless(&known->ring->geometry, patch->offset))
        return true;
    return take_table_room(reader, growth_by(known, patch)) &&
           ring_patch(known->ring, patch->offset, bytes, patch->size);
}

static bool apply_patches(struct archive_reader *reader, const struct buffer *payload) {
    struct archive_patch patch;
    size_t at = 0;
    for (; payload->size - at >= sizeof patch; at += patch.size) {
        memcpy(&patch, payload->bytes + at, sizeof patch);
        at += sizeof patch;
        if (patch.ring >= ARCHIVE_MAX_RINGS || patch.size > payload->size - at ||
            !apply_patch(reader, &patch, payload->bytes + at))
            return false;
    }
    return at == payload->size;
}

static bool apply_area(struct archive_reader *reader, const struct buffer *payload) {
    struct archive_area head;
    if (payload->size < sizeof head)
        return false;
    memcpy(&head, payload->bytes, sizeof head);
    if (head.ring >= ARCHIVE_MAX_RINGS)
        return false;
    struct known_ring *known = &reader->rings[head.ring];
    if (known->ring == NULL)
        return reader->mishaps > 0;
    const uint64_t size = payload->size - sizeof head, untouched = known->ring->geometry.area_bytes - known->area_bytes;
    const uint64_t growth = size < untouched ? size : untouched;
    known->area_bytes += growth;
    return take_table_room(reader, growth) &&
           ring_area_patch(known->ring, head.position, payload->bytes + sizeof head, size);
}

static bool apply_end(struct archive_reader *reader, const struct buffer *payload) {
    struct archive_end end;
    if (payload->size < sizeof end)
        return false;
    memcpy(&end, payload->bytes, sizeof end);
    if (end.ring_count > ARCHIVE_MAX_RINGS || payload->size < sizeof end + end.ring_count * sizeof(uint64_t))
        return false;
    for (size_t i = 0; i < end.ring_count; ++i)
        memcpy(&reader->rings[i].end_seq, payload->bytes + sizeof end + i * sizeof(uint64_t), sizeof(uint64_t));
    reader->process_ended = end.process_ended != 0;
    return reader->ended = true;
}

static bool is_known_kind(uint32_t kind) {
    return kind >= ARCHIVE_CHUNK_PATCHES && kind <= ARCHIVE_CHUNK_CONTINUED;
}

static bool apply_chunk(struct archive_reader *reader) {
    const struct buffer *payload = &reader->scanner.payload;
    switch (reader->scanner.kind) {
    case ARCHIVE_CHUNK_PATCHES:
        return apply_patches(reader, payload);
    case ARCHIVE_CHUNK_LAST_PATCHES:
        return reader->tables_due = apply_patches(reader, payload);
    case ARCHIVE_CHUNK_ENTRIES:
        reader->in_carried = false;
        return decoder_begin(&reader->columns, payload);
    case ARCHIVE_CHUNK_AREA:
        return apply_area(reader, payload);
    case ARCHIVE_CHUNK_END:
        return apply_end(reader, payload);
    case ARCHIVE_CHUNK_REPEAT:
        return reader->mishaps == 0 || apply_patches(reader, payload);
    case ARCHIVE_CHUNK_PART:
        return true;
    case ARCHIVE_CHUNK_EARLIER:
        return reader_apply_earlier(reader, payload);
    case ARCHIVE_CHUNK_CONTINUED:
        return reader->continued = true;
    default:
        if (reader->unknown != NULL)
            reader->unknown(reader->scanner.kind, payload, reader->user);
        return true;
    }
}

/* A damaged chunk may have described rings, sites and names that the chunks after it need. The writer repeats those
 * further on, so they are fetched from there. One pass takes every repeat, and so serves for later damage too. */
static void look_ahead(struct archive_reader *reader) {
    const struct scanner *behind = &reader->scanner;
    struct scanner ahead = {.fd = behind->fd,
                            .offset = behind->offset,
                            .number = behind->number,
                            .searching = behind->searching,
                            .only_kind = ARCHIVE_CHUNK_REPEAT};
    reader->looked_ahead = reader->looking_ahead = true;
    for (enum scan_result result; (result = scanner_next(&ahead)) != SCAN_SHORT;)
        if (result == SCAN_CHUNK)
            apply_patches(reader, &ahead.payload);
    reader->looking_ahead = false;
    scanner_free(&ahead);
}

static bool file_may_grow(const struct archive_reader *reader) {
    return !reader->continued && reader->chain.first->next == NULL && ring_file_alive(reader->scanner.fd);
}

/* Returns false if there is no whole chunk for now. */
static bool read_chunk(struct archive_reader *reader) {
    reader->columns.entry_count = 0;
    reader->cut = false;
    enum scan_result result = scanner_next(&reader->scanner);
    if (result == SCAN_SHORT && !file_may_grow(reader)) {
        result = scanner_next(&reader->scanner); /* Its writer may have finished since the first look. */
        if (result == SCAN_SHORT && (reader_enter_next_part(reader) || reader->ended))
            return true;
        reader->cut = result == SCAN_SHORT;
    }
    if (result == SCAN_DAMAGE || (result == SCAN_CHUNK && !apply_chunk(reader)))
        note_damage(reader);
    if (reader->mishaps > 0 && !reader->looked_ahead)
        look_ahead(reader);
    return result != SCAN_SHORT;
}

static bool body_suits_site(const struct entry *entry, const struct archive_shape *shape) {
    uint32_t bytes;
    return entry->site != NULL && site_writes_entries(entry->site) && entry->site->word_count == shape->fixed_words &&
           entry_body_bytes(entry->site, (uint32_t)entry->count, entry->body, entry->body_bytes, &bytes) &&
           entry->body_bytes <= (entry->site->sequence_count > 0 ? entry_whole_bytes(entry) : bytes);
}

/* Decodes the next entry, and holds it unless it is unreadable. */
static void decode_entry(struct archive_reader *reader) {
    struct entry *entry = &reader->entry;
    const struct archive_shape *shape = decoder_next(&reader->columns, entry, &reader->body);
    if (shape == NULL) {
        note_damage(reader);
        return;
    }
    struct known_ring *known = &reader->rings[shape->ring];
    entry->ring = known->ring;
    entry->site = known->ring != NULL ? site_get(known->ring, shape->site) : NULL;
    if (known->ring != NULL && entry->time_ns >= 0 && entry->time_ns < MAX_TIME_NS &&
        (shape->site == 0 || body_suits_site(entry, shape)))
        reader->held = known;
    else if (reader->mishaps++ == 0)
        note_damage(reader);
}

/* After damage, a gap in a ring's seqs is the count of the records that it cost. Puts that gap in `loss`. */
static bool find_loss(struct archive_reader *reader, struct known_ring *known, uint64_t seq, int64_t time_ns) {
    const bool lost = known->damage_seen != reader->mishaps && seq > known->next_seq;
    known->damage_seen = reader->mishaps;
    known->ring->damaged |= lost;
    if (lost)
        reader->loss = (struct entry){.ring = known->ring,
                                      .seq = known->next_seq,
                                      .count = seq - known->next_seq,
                                      .time_ns = time_ns,
                                      .exact = true};
    return lost;
}

static const struct entry *give_held(struct archive_reader *reader) {
    struct known_ring *known = reader->held;
    const struct entry *entry = &reader->entry;
    if (find_loss(reader, known, entry->seq, entry->time_ns))
        return &reader->loss;
    known->next_seq = entry->seq + entry->count;
    known->records += entry->site != NULL ? entry->count : 0;
    reader->time_ns = entry->time_ns;
    reader->held = NULL;
    return entry;
}

enum archive_event archive_next(struct archive_reader *reader, const struct entry **entry) {
    *entry = NULL;
    while (reader->held == NULL && !reader->ended) {
        if (reader->tables_due) {
            reader->tables_due = false;
            reader_recount_rotated(reader);
            return ARCHIVE_TABLES;
        }
        if (decoder_has_more(&reader->columns)) {
            decode_entry(reader);
        } else if (!read_chunk(reader)) {
            reader_recount_rotated(reader);
            return ARCHIVE_CUT;
        }
    }
    if (reader->held != NULL) {
        *entry = give_held(reader);
        return ARCHIVE_ENTRY;
    }
    for (struct known_ring *known = reader->rings; known < reader->rings + ARCHIVE_MAX_RINGS; ++known) {
        if (known->ring != NULL && find_loss(reader, known, known->end_seq, reader->time_ns)) {
            *entry = &reader->loss;
            return ARCHIVE_ENTRY;
        }
    }
    return ARCHIVE_END;
}

static bool header_valid(int fd, const char *name, struct problem *problem) {
    struct archive_header header = {0};
    const ssize_t size = pread(fd, &header, sizeof header, 0);
    if (size < 0)
        return problem_set(problem, "can't read %s: %s", name, strerror(errno));
    if (size == 0)
        return problem_set(problem, "%s is empty, so it is not a devlog ring or archive", name);
    if (!archive_has_magic(&header, (size_t)size))
        return problem_set(problem, "%s is not a devlog ring or archive", name);
    if (header.format > ARCHIVE_FORMAT)
        return problem_set(problem,
                           "%s is an archive of format %" PRIu32 ", and this build reads up to %u; upgrade devlog",
                           name, header.format, ARCHIVE_FORMAT);
    if (header.format == 0 && (size_t)size == sizeof header)
        return problem_set(problem, "%s has a damaged header, so it can't be read", name);
    return true;
}

static void free_reader(struct archive_reader *reader) {
    scanner_free(&reader->scanner);
    columns_free(&reader->columns);
    buffer_free(&reader->body);
    free(reader);
}

/* Reads as far as the first ring, and past what a part carries over. The caller still owns the chain's files. */
static struct archive_reader *open_reader(const struct chain *chain, const char *name, struct process *process,
                                          struct problem *problem) {
    const struct chain_link *first = chain->first;
    struct archive_reader *reader = NULL;
    if (header_valid(first->fd, first->path.text, problem) && (reader = calloc(1, sizeof *reader)) == NULL)
        problem_set(problem, "there is no memory to read %s", name);
    if (reader == NULL)
        return NULL;
    reader->chain = *chain;
    reader->scanner.fd = first->fd;
    reader->scanner.offset = sizeof(struct archive_header);
    reader->process = process;
    reader->lacks_earlier = true;
    reader->in_carried = first->head.number > 1;
    (void)snprintf(reader->name, sizeof reader->name, "%s", name);
    while ((reader->ring_count == 0 || reader->in_carried) && !reader->ended && read_chunk(reader))
        continue;
    return reader;
}

struct archive_reader *archive_open(int fd, const char *name, struct process *process, struct problem *problem) {
    struct chain chain = {0};
    if (!chain_open(&chain, fd, name, problem))
        return NULL;
    struct archive_reader *reader = open_reader(&chain, name, process, problem);
    if (reader == NULL) {
        chain_close(&chain);
    } else if (reader->ring_count == 0 && reader->too_new.text[0] != '\0') {
        *problem = reader->too_new;
        archive_reader_close(reader);
        reader = NULL;
    }
    return reader;
}

bool archive_read_identity(int fd, struct ring_identity *identity) {
    struct process process;
    struct problem ignored;
    process_init(&process, "");
    struct chain_link only = {.fd = fd};
    struct archive_reader *reader = open_reader(&(struct chain){.first = &only}, "", &process, &ignored);
    const bool found = process.ring_count > 0;
    if (found)
        *identity = process.rings[0]->identity;
    if (reader != NULL)
        free_reader(reader);
    process_close(&process);
    return found;
}

void archive_watch_unknown(struct archive_reader *reader, archive_unknown_function each, void *user) {
    reader->unknown = each;
    reader->user = user;
    struct scanner again = {.fd = reader->scanner.fd, .offset = sizeof(struct archive_header)};
    enum scan_result result;
    while ((result = scanner_next(&again)) != SCAN_SHORT && again.start < reader->scanner.offset)
        if (result == SCAN_CHUNK && !is_known_kind(again.kind))
            each(again.kind, &again.payload, user);
    scanner_free(&again);
}

void archive_reader_close(struct archive_reader *reader) {
    if (reader == NULL)
        return;
    chain_close(&reader->chain);
    free_reader(reader);
}

bool archive_is_live(const struct archive_reader *reader) {
    return !reader->ended && chain_is_live(&reader->chain);
}

bool archive_process_ended(const struct archive_reader *reader) {
    return reader->process_ended;
}
