/* Reads one ring's entries in order, and counts every gap. docs/protocol.md explains how. */
#include "ring/reader.h"

#include "base/clock.h"
#include "ring/gaps.h"

#include <stdlib.h>
#include <string.h>

#define SURVEY_UNITS 16384U
#define PROMISED_UNITS (UINT64_C(1) << 26) /* Resident warps hold tickets for less, unless all log long items. */
#define GLANCES 256U                       /* One glance at an empty ring in this many is a full look. */
#define PREFETCH_BYTES 4096U

/* How long the reader waits for the writer of a hole, by default. */
#define HOLE_TIMEOUT_NS NS_PER_S

void ticket_widen(const struct ring *ring, uint64_t ticket, uint64_t *position, uint64_t *count) {
    *position = widen_position(ring, (uint32_t)ticket);
    *count = widen_seq(ring, *position, (uint32_t)(ticket >> 32));
}

static bool take_at_cursor(struct reader *reader) {
    struct ring *ring = reader->ring;
    const uint8_t *bytes = bytes_at(reader, reader->cursor);
    /* If the cursor is this far behind, an entry of a much later lap could have the same 32 bits of position. */
    if (widen_position(ring, (uint32_t)reader->cursor) != reader->cursor)
        return false;
    struct entry *entry = &reader->entry;
    reader->entry_units = entry_take(ring, (uint32_t)reader->cursor, bytes, sizeof reader->body, reader->body, entry);
    if (reader->entry_units == 0)
        return false;
    /* What the GPU wrote is in no cache, and the hardware doesn't fetch ahead across a page. */
    for (size_t at = 0; at < (size_t)reader->entry_units * DEVLOG_UNIT_BYTES; at += 64)
        __builtin_prefetch(bytes + PREFETCH_BYTES + at % PREFETCH_BYTES);
    const uint32_t count = (uint32_t)entry->seq;
    const uint32_t expected = (uint32_t)(reader->passed.seq + count_origin(ring, reader->cursor));
    entry->seq = reader->cursor == reader->passed.position
                     ? reader->passed.seq + (uint32_t)(count - expected)
                     : larger(widen_seq(ring, reader->cursor, count), reader->passed.seq);
    return true;
}

static bool find_entry(struct reader *reader) {
    for (int tries = 0; tries < 4 || reader->finishing; ++tries) {
        if (reader->finishing && reader->cursor >= reader->ticket.position)
            return false;
        if (take_at_cursor(reader))
            return true;
        if (tries == 0 && reader->ring->data == NULL && !reader->finishing) {
            reader->window_bytes = 0; /* The file may have more by now. */
            continue;
        }
        const uint64_t before = reader->cursor;
        if (!gaps_cross(reader) && !reader->finishing)
            return false;
        reader->cursor += reader->finishing && reader->cursor == before ? DEVLOG_LINE_UNITS : 0;
    }
    return false;
}

static const struct entry *loss_before(struct reader *reader, uint64_t seq, int64_t time_ns) {
    const uint64_t from = larger(reader->passed.seq, reader->first_seq);
    if (seq <= from)
        return NULL;
    reader->loss =
        (struct entry){.ring = reader->ring, .seq = from, .count = seq - from, .time_ns = time_ns, .exact = true};
    return &reader->loss;
}

/* Returns, as a loss, the records that took a ticket after the last valid entry. */
static const struct entry *loss_at_end(struct reader *reader) {
    if (reader->cursor < reader->ticket.position)
        return NULL;
    const int64_t time_ns = reader->last_time_ns != 0 ? reader->last_time_ns : reader->ring->identity.ring_start_ns;
    return loss_before(reader, reader->ticket.seq, time_ns);
}

static void pass_entry(struct reader *reader) {
    reader->cursor += reader->entry_units;
    reader->passed = (struct boundary){reader->cursor, reader->entry.seq + reader->entry.count};
    if (!entry_is_continuation(&reader->entry))
        reader->last_time_ns = reader->entry.time_ns;
    reader->entry_units = 0;
}

/* Returns false if memory ran out. The entry is then given as it is, with its sequences lost. */
static bool begin_item(struct reader *reader) {
    char *body = buffer_reserve(&reader->item_room, entry_whole_bytes(&reader->entry));
    if (body == NULL)
        return false;
    reader->joining = true;
    reader->item_position = reader->cursor;
    reader->item = reader->entry;
    reader->item.body = memcpy(body, reader->entry.body, reader->entry.body_bytes);
    pass_entry(reader);
    return true;
}

/* Joins on the continuations that have come. Returns the item once it is whole, or once the next one is given up. */
static const struct entry *join_item(struct reader *reader) {
    while (reader->item.body_bytes < entry_whole_bytes(&reader->item)) {
        const bool found = reader->entry_units != 0 || find_entry(reader);
        const bool no_gap = reader->cursor == reader->passed.position;
        if (!found && no_gap && !reader->finishing)
            return NULL;
        if (!found || !no_gap || !entry_is_continuation(&reader->entry))
            break;
        entry_continue(&reader->item, (uint8_t *)reader->item_room.bytes, &reader->entry);
        reader->timed_before = 0; /* The writer is alive, so its next continuation gets the whole timeout. */
        pass_entry(reader);
    }
    reader->joining = false;
    return &reader->item;
}

const struct entry *reader_peek(struct reader *reader) {
    while (reader->next == NULL) {
        if (reader->joining) {
            reader->next = join_item(reader);
            break;
        }
        if (reader->entry_units == 0 && !find_entry(reader)) {
            reader->next = loss_at_end(reader);
            break;
        }
        if (entry_is_continuation(&reader->entry)) {
            /* Its record has been given or lost already, so it is stepped over as a hole is. */
            reader->cursor += reader->entry_units;
            reader->entry_units = 0;
            continue;
        }
        if (reader->entry.seq < reader->first_seq) {
            pass_entry(reader);
            continue;
        }
        const struct entry *loss = loss_before(reader, reader->entry.seq, reader->entry.time_ns);
        if (loss != NULL || reader->entry.site->sequence_count == 0 || !begin_item(reader))
            reader->next = loss != NULL ? loss : &reader->entry;
    }
    return reader->next;
}

void reader_advance(struct reader *reader) {
    if (reader->next == &reader->loss)
        reader->passed.seq = reader->loss.seq + reader->loss.count;
    else if (reader->next == &reader->entry)
        pass_entry(reader);
    reader->next = NULL;
}

struct reader *reader_open(struct ring *ring) {
    struct reader *reader = calloc(1, sizeof *reader);
    if (reader == NULL)
        return NULL;
    reader->ring = ring;
    reader->timeout_ns = HOLE_TIMEOUT_NS;
    reader->units = ring->geometry.data_bytes / DEVLOG_UNIT_BYTES;
    reader->cursor = ring->geometry.first_position;
    reader->passed = reader->head = reader->ticket = (struct boundary){reader->cursor, 0};
    return reader;
}

void reader_close(struct reader *reader) {
    if (reader != NULL)
        buffer_free(&reader->item_room);
    free(reader);
}

void reader_skip_to(struct reader *reader, uint64_t seq) {
    reader->first_seq = seq;
    reader->next = NULL;
}

/* Notes how far writers have come. A boundary far past every entry is ignored: it comes from words that were
 * scribbled on, and reading up to it would never end. */
static void note_boundary(struct reader *reader, struct boundary boundary) {
    if (boundary.position >= reader->ticket.position && boundary.seq >= reader->ticket.seq &&
        boundary.position < reader->head.position + PROMISED_UNITS)
        reader->ticket = boundary;
}

void reader_finish(struct reader *reader) {
    reader->window_bytes = 0;
    gaps_scan_all(reader);
    note_boundary(reader, reader->head);
    const struct ring_state *state = &reader->ring->header->state;
    const struct boundary last = {__atomic_load_n(&state->final_position, __ATOMIC_RELAXED),
                                  __atomic_load_n(&state->final_count, __ATOMIC_RELAXED)};
    if (last.position >= reader->head.position)
        note_boundary(reader, last);
    reader->finishing = true;
    if (reader->entry_units == 0)
        gaps_catch_up(reader);
    reader->given_up_before = reader->ticket.position;
}

const struct site *reader_unfinished(struct reader *reader) {
    struct ring *ring = reader->ring;
    const uint64_t head = reader->head.position;
    struct devlog_entry header;
    ring_copy_shared(&header, bytes_at(reader, head), sizeof header);
    /* A torn header counts only if it goes on exactly where the last entry ended, in both position and count. */
    if (header.count == (uint32_t)(reader->head.seq + count_origin(ring, head))) {
        const struct site *site = site_get(ring, devlog_place((uint32_t)head, header.place));
        if (site != NULL && site_writes_entries(site))
            return site;
    }
    struct devlog_ring_words words;
    ring_copy_shared(&words, &ring->header->words, sizeof words);
    return words.waiting_position == (uint32_t)head ? site_get(ring, words.waiting_site) : NULL;
}

void reader_set_timeout(struct reader *reader, int64_t timeout_ns) {
    reader->timeout_ns = timeout_ns;
}

uint64_t reader_position(const struct reader *reader) {
    return reader->cursor;
}

uint64_t reader_done_with(const struct reader *reader) {
    const bool holds_item = reader->joining || reader->next == &reader->item;
    return holds_item && reader->cursor - reader->item_position <= reader->units / 2 ? reader->item_position
                                                                                     : reader->cursor;
}

bool reader_may_hide_loss(const struct reader *reader) {
    return reader->cursor < reader->spoiled_before || ring_sites_full(reader->ring);
}

uint64_t reader_survey(struct reader *reader) {
    /* Follows the entries for as long as more are near, but for one lap at most, as writers may still be adding. */
    const uint64_t stride = reader_may_hide_loss(reader) ? reader->units : smaller(SURVEY_UNITS, reader->units);
    uint64_t from = reader->cursor;
    for (uint64_t covered = 0; covered <= reader->units; covered += stride) {
        gaps_scan(reader, from, stride);
        if (reader->head.position <= from)
            break;
        from = reader->head.position;
    }
    return larger(reader->head.position, reader->cursor);
}

uint64_t reader_note_ticket(struct reader *reader, uint64_t ticket) {
    struct boundary boundary;
    ticket_widen(reader->ring, ticket, &boundary.position, &boundary.seq);
    if (boundary.position >= reader->head.position + PROMISED_UNITS)
        gaps_scan_all(reader);
    note_boundary(reader, boundary);
    return smaller(boundary.position, reader->ticket.position);
}

/* While other rings have entries to give, an empty one gets only a glance, which costs no clock and no look ahead.
 */
static bool glance_finds_nothing(struct reader *reader) {
    if (reader->ring->data == NULL || reader->entry_units != 0 || ++reader->glances % GLANCES == 0)
        return false;
    const struct devlog_entry *header = (const void *)bytes_at(reader, reader->cursor);
    return (__atomic_load_n(&header->place, __ATOMIC_ACQUIRE) ^ (uint32_t)reader->cursor) >= site_limit(reader->ring) ||
           __atomic_load_n(&header->lanes, __ATOMIC_RELAXED) == 0;
}

const struct entry *readers_peek(struct reader *const *readers, size_t count, size_t *which) {
    /* An entry that has just arrived may have been caused by one in a ring that was empty a moment ago. So the
     * rings are looked at in turn, until all the others have been since the last arrival. */
    bool any = false;
    for (size_t i = *which < count ? *which : 0, quiet = 0; quiet < count; i = i + 1 < count ? i + 1 : 0) {
        struct reader *reader = readers[i];
        const bool arrived =
            reader->next == NULL && !(any && glance_finds_nothing(reader)) && reader_peek(reader) != NULL;
        any |= reader->next != NULL;
        quiet = arrived ? 1 : quiet + 1;
    }
    const struct entry *earliest = NULL;
    for (size_t i = 0; i < count; ++i) {
        if (readers[i]->next != NULL && (earliest == NULL || readers[i]->next->time_ns < earliest->time_ns)) {
            earliest = readers[i]->next;
            *which = i;
        }
    }
    return earliest;
}
