/* Reads one ring's entries in order, and counts every gap. docs/protocol.md explains how.
 *
 * Nothing in a ring says where its writers are. The reader learns that from the valid entries that it finds. */
#include "ring/reader.h"

#include "base/clock.h"

#include <stdlib.h>

#define WINDOW_BYTES (65536U + DEVLOG_MAX_ENTRY_BYTES) /* How much of a file is read at a time. */
#define NEAR_UNITS 1024U  /* A look ahead covers this much after the cursor, which is more than any entry. */
#define SWEEP_UNITS 2048U /* It also covers this much of a sweep, which goes on round the ring from look to look. */
#define LONGEST_UNITS (DEVLOG_MAX_ENTRY_BYTES / DEVLOG_UNIT_BYTES)
#define RECORDS_PER_UNIT (32U / DEVLOG_LINE_UNITS) /* The densest entry is a whole warp's, with no arguments. */
#define SURVEY_UNITS 16384U
#define PROMISED_UNITS (UINT64_C(1) << 26) /* All resident warps together hold tickets for less than this. */
#define GLANCES 256U                       /* One glance at an empty ring in this many is a full look. */
#define PREFETCH_BYTES 4096U

/* Looks ahead grow rarer while they find nothing, as idling must be cheap. */
#define SOONEST_LOOK_NS (200 * NS_PER_US)
#define LATEST_LOOK_NS (50 * NS_PER_MS)

/* How long the reader waits for the writer of a hole, by default. */
#define HOLE_TIMEOUT_NS NS_PER_S
/* After a gap, lapped writers may have spoiled newer entries, and those holes never fill. */
#define SPOILED_TIMEOUT_NS (2 * NS_PER_MS)
/* A host thread is often preempted for longer than that. Where writers wait, one loss must not lead to the next. */
#define HOST_SPOILED_TIMEOUT_NS (100 * NS_PER_MS)
/* No more of the time between two looks counts as waiting. If the whole process was stopped, its writers were too. */
#define LONGEST_GAP_NS (2 * LATEST_LOOK_NS)

/* A boundary between entries, and the records before it. */
struct boundary {
    uint64_t position;
    uint64_t seq;
};

struct reader {
    struct ring *ring;
    uint64_t units;         /* The size of the ring's data. */
    uint64_t cursor;        /* The position of the next entry to read. */
    struct boundary passed; /* The end of the last entry or loss. */
    struct boundary head;   /* The end of the newest valid entry that has been seen. */
    struct boundary ticket; /* The furthest that writers are known to have been promised. */
    uint64_t first_seq;     /* Records before this one are skipped. */
    bool finishing;         /* The reader ends at `ticket`. */

    uint64_t given_up_before; /* Holes before this position get no more time. */
    uint64_t spoiled_before;  /* Holes before this position may be the work of a lapped writer. */
    uint64_t timed_before;    /* Holes before this position have been waited for, for `waited_ns`. */
    int64_t waited_ns;
    int64_t timeout_ns;
    int64_t looked_ns; /* When the reader last looked ahead. */
    int64_t moved_ns;  /* When the cursor was last in a new place, which was `moved_to`, or at a known hole. */
    uint64_t moved_to;
    uint64_t sweep; /* How far the sweep has come, from the cursor. */
    unsigned glances;

    uint32_t entry_units; /* The size of `entry`, which stands at the cursor, or 0 if it holds none. */
    struct entry entry;
    struct entry loss;
    const struct entry *next;
    int64_t last_time_ns;
    _Alignas(16) uint8_t body[DEVLOG_MAX_ENTRY_BYTES];

    uint64_t window_offset;
    size_t window_bytes;
    _Alignas(16) uint8_t window[WINDOW_BYTES];
};

static uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}
static uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static uint64_t near_position(const struct ring *ring) {
    return __atomic_load_n(&ring->header->words.near_position, __ATOMIC_RELAXED);
}

static uint64_t widen_position(const struct ring *ring, uint32_t position) {
    const uint64_t near = near_position(ring);
    return near + (uint64_t)(int64_t)(int32_t)(position - (uint32_t)near);
}

/* The high half of the first ticket, plus one for each time that the position has carried into it. */
static uint64_t count_origin(const struct ring *ring, uint64_t position) {
    return ring->geometry.first_count + (position >> 32);
}

static uint64_t widen_seq(const struct ring *ring, uint64_t position, uint32_t count) {
    /* The oldest entry of the largest ring can be 2^30 records behind the recent count, and the newest 2^27 ahead. */
    const uint64_t least = __atomic_load_n(&ring->header->words.near_count, __ATOMIC_RELAXED) - (UINT64_C(3) << 30);
    return least + (uint32_t)(count - (uint32_t)least) - count_origin(ring, position);
}

void ticket_widen(const struct ring *ring, uint64_t ticket, uint64_t *position, uint64_t *count) {
    *position = widen_position(ring, (uint32_t)ticket);
    *count = widen_seq(ring, *position, (uint32_t)(ticket >> 32));
}

/* Returns DEVLOG_MAX_ENTRY_BYTES of the ring's data, from where `position` falls. They last until the next call. */
static const uint8_t *bytes_at(struct reader *reader, uint64_t position) {
    struct ring *ring = reader->ring;
    const uint64_t offset = (position & (reader->units - 1)) * DEVLOG_UNIT_BYTES;
    if (ring->data != NULL)
        return ring->data + offset;
    if (offset < reader->window_offset ||
        offset + DEVLOG_MAX_ENTRY_BYTES > reader->window_offset + reader->window_bytes) {
        reader->window_offset = offset;
        reader->window_bytes = smaller(WINDOW_BYTES, ring->geometry.data_bytes + DEVLOG_MAX_ENTRY_BYTES - offset);
        ring_read(ring, ring->geometry.data_offset + offset, reader->window, reader->window_bytes);
        ring_refresh_range(ring, offsetof(struct ring_header, words), sizeof ring->header->words);
    }
    return reader->window + (offset - reader->window_offset);
}

/* An entry that runs past the ring's end leaves the ring's start unwritten, lap after lap if the sizes repeat. So an
 * entry there can be old enough for its 32-bit position to seem new. It counts only if it fits with what is known. */
static bool may_be_ancient(const struct reader *reader, struct boundary start) {
    if ((start.position & (reader->units - 1)) >= LONGEST_UNITS)
        return false;
    const struct boundary known = reader->head.position > reader->passed.position ? reader->head : reader->passed;
    const bool later = start.position >= known.position;
    const uint64_t units = later ? start.position - known.position : known.position - start.position;
    const uint64_t records = later ? start.seq - known.seq : known.seq - start.seq;
    return units > reader->units || (records > units * RECORDS_PER_UNIT && !ring_sites_full(reader->ring));
}

/* Checks for a valid entry that was written for `claimed`, the low half of a position. The rest is as for probe. */
static uint32_t probe_lap(struct reader *reader, const uint8_t *bytes, uint32_t claimed, uint64_t least,
                          uint64_t *found) {
    *found = widen_position(reader->ring, claimed);
    if (*found < least || *found > UINT64_MAX / 2)
        return 0;
    struct entry entry;
    _Alignas(16) uint8_t body[DEVLOG_MAX_ENTRY_BYTES];
    const uint32_t units = entry_take(reader->ring, claimed, bytes, sizeof body, body, &entry);
    const struct boundary start = {*found, units != 0 ? widen_seq(reader->ring, *found, (uint32_t)entry.seq) : 0};
    if (units == 0 || may_be_ancient(reader, start))
        return 0;
    if (start.position + units > reader->head.position)
        reader->head = (struct boundary){start.position + units, start.seq + entry.count};
    return units;
}

/* Looks where `position` falls for a valid entry of any lap, at `least` or later. It stores the entry's position in
 * `found`, moves the head up to its end, and returns its size in units. Returns 0 if there is none. */
static uint32_t probe(struct reader *reader, uint64_t position, uint64_t least, uint64_t *found) {
    const uint8_t *bytes = bytes_at(reader, position);
    const uint32_t place =
        __atomic_load_n(&((const struct devlog_entry *)(const void *)bytes)->place, __ATOMIC_RELAXED);
    if ((place & DEVLOG_SITE_MASK) == 0)
        return 0;
    /* The high bits of a site's number share `place` with the position. Those that the ring's size doesn't settle are
     * tried in turn, which is only once unless the overflow table is in use. */
    const uint32_t claimed = (place & ~DEVLOG_SITE_MASK) | ((uint32_t)position & DEVLOG_SITE_MASK);
    uint32_t units = 0;
    for (uint64_t high = (claimed ^ position) & (reader->units - 1); units == 0 && high < site_limit(reader->ring);
         high += reader->units)
        units = probe_lap(reader, bytes, claimed ^ (uint32_t)high, least, found);
    return units;
}

/* Moves the head past every valid entry in that many units. */
static void scan(struct reader *reader, uint64_t from, uint64_t units) {
    for (uint64_t at = from, found; at < from + units;)
        at += larger(probe(reader, at, larger(reader->head.position, reader->cursor), &found), DEVLOG_LINE_UNITS);
}

/* Scans the whole ring. Entries at its start can be judged only once the rest is known, so those are scanned again. */
static void scan_all(struct reader *reader) {
    scan(reader, reader->cursor, reader->units);
    scan(reader, 0, LONGEST_UNITS);
}

static void look_ahead(struct reader *reader) {
    scan(reader, reader->cursor, NEAR_UNITS);
    reader->sweep = reader->sweep + SWEEP_UNITS < reader->units ? reader->sweep + SWEEP_UNITS : 0;
    scan(reader, reader->cursor + NEAR_UNITS + reader->sweep, SWEEP_UNITS);
}

/* Moves the cursor up to the oldest position that newer entries may have spared. */
static void catch_up(struct reader *reader) {
    if (reader->head.position > reader->cursor + reader->units) {
        reader->cursor = reader->head.position - reader->units;
        reader->given_up_before = reader->head.position;
    }
}

/* Moves the cursor over what has been given up, to a valid entry. It stops early if it is only chasing the writers. */
static bool seek(struct reader *reader) {
    bool found_entry = false;
    for (uint64_t steps = 0; !found_entry && reader->cursor < reader->given_up_before && steps < 2 * reader->units;) {
        uint64_t found = 0;
        const uint32_t units = probe(reader, reader->cursor, reader->cursor, &found);
        found_entry = units != 0 && found == reader->cursor;
        reader->cursor += found_entry ? 0 : DEVLOG_LINE_UNITS;
        steps += larger(units, DEVLOG_LINE_UNITS);
        catch_up(reader);
    }
    reader->spoiled_before = larger(reader->head.position, reader->cursor) + reader->units;
    return found_entry;
}

static int64_t hole_timeout_ns(const struct reader *reader) {
    if (reader->cursor >= reader->spoiled_before)
        return reader->timeout_ns;
    const struct ring *ring = reader->ring;
    const bool waits = __atomic_load_n(&ring->header->state.overwrites, __ATOMIC_RELAXED) == 0;
    return ring->identity.device < 0 && waits ? HOST_SPOILED_TIMEOUT_NS : SPOILED_TIMEOUT_NS;
}

/* Gives up on the hole at the cursor, once its writer has had its time. `gap_ns` has passed since the last look. */
static void time_hole(struct reader *reader, int64_t gap_ns) {
    /* Before a valid entry, every writer has long had room. Past the last one, a writer may only just have got it.
     */
    const bool before_entry = reader->head.position > reader->cursor;
    if (!before_entry && reader->ticket.position <= reader->cursor)
        return;
    reader->waited_ns += gap_ns < LONGEST_GAP_NS ? gap_ns : LONGEST_GAP_NS;
    if (reader->timed_before <= reader->cursor) {
        reader->timed_before = before_entry ? reader->head.position : reader->cursor + 1;
        reader->waited_ns = 0;
    }
    if (reader->waited_ns < hole_timeout_ns(reader))
        return;
    if (!before_entry)
        scan_all(reader);
    reader->given_up_before =
        reader->head.position > reader->cursor
            ? smaller(larger(reader->timed_before, reader->cursor + NEAR_UNITS), reader->head.position)
            : smaller(reader->ticket.position, reader->cursor + reader->units);
}

static bool time_to_look(struct reader *reader, int64_t now_ns) {
    if (reader->cursor != reader->moved_to || larger(reader->head.position, reader->ticket.position) > reader->cursor) {
        reader->moved_to = reader->cursor;
        reader->moved_ns = now_ns;
    }
    const int64_t since_ns = now_ns - reader->looked_ns;
    return since_ns >= LATEST_LOOK_NS || (since_ns >= SOONEST_LOOK_NS && since_ns >= (now_ns - reader->moved_ns) / 2);
}

/* Call this when there is no valid entry at the cursor. Returns whether the cursor has moved to one. */
static bool cross_gap(struct reader *reader) {
    if (reader->cursor >= reader->given_up_before) {
        const int64_t now_ns = clock_steady_ns();
        if (!time_to_look(reader, now_ns))
            return false;
        look_ahead(reader);
        time_hole(reader, now_ns - reader->looked_ns);
        reader->looked_ns = now_ns;
    }
    catch_up(reader);
    return reader->cursor < reader->given_up_before && seek(reader);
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
        if (!cross_gap(reader) && !reader->finishing)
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
    reader->last_time_ns = reader->entry.time_ns;
    reader->entry_units = 0;
}

const struct entry *reader_peek(struct reader *reader) {
    while (reader->next == NULL) {
        if (reader->entry_units == 0 && !find_entry(reader)) {
            reader->next = loss_at_end(reader);
            break;
        }
        if (reader->entry.seq < reader->first_seq) {
            pass_entry(reader);
            continue;
        }
        const struct entry *loss = loss_before(reader, reader->entry.seq, reader->entry.time_ns);
        reader->next = loss != NULL ? loss : &reader->entry;
    }
    return reader->next;
}

void reader_advance(struct reader *reader) {
    if (reader->next == &reader->loss)
        reader->passed.seq = reader->loss.seq + reader->loss.count;
    else if (reader->next != NULL)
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
    scan_all(reader);
    note_boundary(reader, reader->head);
    const struct ring_state *state = &reader->ring->header->state;
    const struct boundary last = {__atomic_load_n(&state->final_position, __ATOMIC_RELAXED),
                                  __atomic_load_n(&state->final_count, __ATOMIC_RELAXED)};
    if (last.position >= reader->head.position)
        note_boundary(reader, last);
    reader->finishing = true;
    if (reader->entry_units == 0)
        catch_up(reader);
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
        if (site != NULL && site->kind != DEVLOG_SITE_MARK)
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

bool reader_may_hide_loss(const struct reader *reader) {
    return reader->cursor < reader->spoiled_before || ring_sites_full(reader->ring);
}

uint64_t reader_survey(struct reader *reader) {
    /* Follows the entries for as long as more are near, but for one lap at most, as writers may still be adding. */
    const uint64_t stride = reader_may_hide_loss(reader) ? reader->units : smaller(SURVEY_UNITS, reader->units);
    uint64_t from = reader->cursor;
    for (uint64_t covered = 0; covered <= reader->units; covered += stride) {
        scan(reader, from, stride);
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
        scan_all(reader);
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
