/* Finds out where a ring's writers are, and takes a reader across the gaps in its log.
 *
 * Nothing in a ring says where its writers are. The reader learns that from the valid entries that it finds. */
#include "ring/gaps.h"

#include "base/clock.h"

#define NEAR_UNITS 1024U  /* A look ahead covers this much after the cursor, which is more than any entry. */
#define SWEEP_UNITS 2048U /* It also covers this much of a sweep, which goes on round the ring from look to look. */
#define LONGEST_UNITS (DEVLOG_MAX_ENTRY_BYTES / DEVLOG_UNIT_BYTES)
#define RECORDS_PER_UNIT (32U / DEVLOG_LINE_UNITS) /* The densest entry is a whole warp's, with no arguments. */

/* Looks ahead grow rarer while they find nothing, as idling must be cheap. */
#define SOONEST_LOOK_NS (200 * NS_PER_US)
#define LATEST_LOOK_NS (50 * NS_PER_MS)

/* After a gap, lapped writers may have spoiled newer entries, and those holes never fill. */
#define SPOILED_TIMEOUT_NS (2 * NS_PER_MS)
/* A host thread is often preempted for longer than that. Where writers wait, one loss must not lead to the next. */
#define HOST_SPOILED_TIMEOUT_NS (100 * NS_PER_MS)
/* No more of the time between two looks counts as waiting. If the whole process was stopped, its writers were too. */
#define LONGEST_GAP_NS (2 * LATEST_LOOK_NS)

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

void gaps_scan(struct reader *reader, uint64_t from, uint64_t units) {
    for (uint64_t at = from, found; at < from + units;)
        at += larger(probe(reader, at, larger(reader->head.position, reader->cursor), &found), DEVLOG_LINE_UNITS);
}

void gaps_scan_all(struct reader *reader) {
    gaps_scan(reader, reader->cursor, reader->units);
    gaps_scan(reader, 0, LONGEST_UNITS);
}

static void look_ahead(struct reader *reader) {
    gaps_scan(reader, reader->cursor, NEAR_UNITS);
    reader->sweep = reader->sweep + SWEEP_UNITS < reader->units ? reader->sweep + SWEEP_UNITS : 0;
    gaps_scan(reader, reader->cursor + NEAR_UNITS + reader->sweep, SWEEP_UNITS);
}

void gaps_catch_up(struct reader *reader) {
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
        gaps_catch_up(reader);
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
        gaps_scan_all(reader);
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

bool gaps_cross(struct reader *reader) {
    if (reader->cursor >= reader->given_up_before) {
        const int64_t now_ns = clock_steady_ns();
        if (!time_to_look(reader, now_ns))
            return false;
        look_ahead(reader);
        time_hole(reader, now_ns - reader->looked_ns);
        reader->looked_ns = now_ns;
    }
    gaps_catch_up(reader);
    return reader->cursor < reader->given_up_before && seek(reader);
}
