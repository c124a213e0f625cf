/* Chooses what each new part of a rotating archive carries over. The tables go whole, but for the journal and the area,
 * which may be larger than a part. Of those, the newest and what is still in use are carried. */
#include "archive/carry.h"

#include "archive/area_chunks.h"
#include "ring/area.h"
#include "ring/journal_slots.h"

#define PART_BYTES_A_LAUNCH 256U /* A part carries one launch for this much of its size. */
#define MOST_SPANS (RING_AREA_RUNS - 2)

/* Older stretches of the area that the carried launches refer to. They are in order, and don't touch. */
struct spans {
    uint64_t widest_gap; /* Two are never joined across more than this. */
    size_t count;
    struct ring_span of[MOST_SPANS + 1];
};

static void join_with_next(struct spans *spans, size_t index) {
    struct ring_span *span = &spans->of[index];
    span->end = span[1].end > span->end ? span[1].end : span->end;
    memmove(span + 1, span + 2, (--spans->count - index - 1) * sizeof *span);
}

static bool is_covered(const struct spans *spans, uint64_t position) {
    for (size_t i = 0; i < spans->count; ++i)
        if (position >= spans->of[i].start && position < spans->of[i].end)
            return true;
    return false;
}

/* A reader keeps only a few separate stretches, so when there are too many, the closest two are joined. If even
 * those are far apart, the oldest is given up. */
static void add_span(struct spans *spans, struct ring_span span) {
    size_t at = spans->count++;
    for (; at > 0 && spans->of[at - 1].start > span.start; --at)
        spans->of[at] = spans->of[at - 1];
    spans->of[at] = span;
    size_t closest = 0;
    for (size_t i = 0; i + 1 < spans->count;) {
        if (spans->of[i + 1].start <= spans->of[i].end) {
            join_with_next(spans, i);
            continue;
        }
        if (spans->of[i + 1].start - spans->of[i].end < spans->of[closest + 1].start - spans->of[closest].end)
            closest = i;
        ++i;
    }
    if (spans->count <= MOST_SPANS)
        return;
    if (spans->of[closest + 1].start - spans->of[closest].end <= spans->widest_gap)
        join_with_next(spans, closest);
    else
        memmove(spans->of, spans->of + 1, --spans->count * sizeof *spans->of);
}

/* Where the ring_origin at this position ends, with its arguments, or 0 if it is gone. */
static uint64_t origin_end(const struct ring *copy, uint64_t position) {
    struct ring_origin origin;
    return ring_area_read(copy, position, &origin, sizeof origin) ? position + sizeof origin + origin.bytes : 0;
}

/* A graph's nodes are stored once, and every replay refers to them. */
static void add_graph(struct spans *spans, const struct ring *copy, uint64_t position) {
    struct ring_nodes nodes;
    if (position == 0 || is_covered(spans, position) || !ring_area_read(copy, position, &nodes, sizeof nodes) ||
        nodes.node_count > RING_MAX_NODES)
        return;
    uint64_t end = position + sizeof nodes + nodes.node_count * sizeof(struct ring_node);
    struct ring_node node;
    for (uint32_t i = 0; i < nodes.node_count; ++i) {
        if (!ring_area_read(copy, position + sizeof nodes + i * sizeof node, &node, sizeof node))
            return;
        const uint64_t node_end = node.origin != 0 ? origin_end(copy, position + node.origin) : 0;
        end = node_end > end ? node_end : end;
    }
    add_span(spans, (struct ring_span){position, end});
}

static uint64_t bytes_in(const struct spans *spans) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < spans->count; ++i)
        bytes += spans->of[i].end - spans->of[i].start;
    return bytes;
}

/* Any graph in the journal may be replayed in the new part, so each one's latest nodes are added while there is room.
 */
static void add_recent_graphs(struct spans *spans, const struct saved_ring *saved, uint64_t most_bytes) {
    const struct ring_launch *slots = (const void *)(saved->tables + saved->geometry.journal_offset);
    uint32_t seen[64] = {0}; /* The graphs that have been added, by their numbers' low bits. */
    for (uint64_t back = 0; back < saved->geometry.journal_slots && back < saved->launch_count; ++back) {
        const struct ring_launch *slot = &slots[(saved->launch_count - back) % saved->geometry.journal_slots];
        uint32_t *known = &seen[slot->detail % (sizeof seen / sizeof *seen)];
        const uint64_t position = *known != slot->detail ? journal_nodes_position(saved->copy, slot) : 0;
        if (position == 0)
            continue;
        if (bytes_in(spans) > most_bytes)
            return;
        *known = slot->detail;
        add_graph(spans, saved->copy, position);
    }
}

static bool is_unfinished(const struct ring *copy, const struct ring_launch *slot) {
    return (slot->flags & (RING_LAUNCH_REFUSED | RING_LAUNCH_CAPTURED | RING_LAUNCH_UNTRACKED)) == 0 &&
           slot->number > journal_finished_on(copy, slot->track);
}

static void add_needs(struct spans *spans, const struct ring *copy, const struct ring_launch *slot) {
    const uint64_t end = (slot->flags & RING_LAUNCH_HAS_ORIGIN) != 0 ? origin_end(copy, slot->position) : 0;
    /* Objects are aligned, so rounding up joins a launch's origin to the next one's. */
    if (end != 0)
        add_span(spans, (struct ring_span){slot->position, (end + 7) / 8 * 8});
    add_graph(spans, copy, journal_nodes_position(copy, slot));
}

/* Adds the newest launches and the unfinished ones, and notes in `earlier` which are left out. */
static void add_launches(struct archive_tables *tables, struct saved_ring *saved, struct spans *spans,
                         struct archive_earlier *earlier) {
    const struct ring_geometry *shape = &saved->geometry;
    const struct ring_launch *slots = (const void *)(saved->tables + shape->journal_offset);
    const uint64_t share = tables->file->rotation.part_bytes / PART_BYTES_A_LAUNCH;
    const uint64_t newest = share < shape->journal_slots ? share : shape->journal_slots;
    earlier->launches = earlier->last_launch = saved->launch_count > newest ? saved->launch_count - newest : 0;
    for (uint32_t i = 0, run = 0; i <= shape->journal_slots; ++i) {
        const struct ring_launch *slot = &slots[i];
        if (i < shape->journal_slots && slot->number != 0 &&
            (slot->number > earlier->last_launch || is_unfinished(saved->copy, slot))) {
            earlier->launches -= slot->number <= earlier->last_launch && earlier->launches > 0;
            add_needs(spans, saved->copy, slot);
            continue;
        }
        tables_add_saved(tables, saved, shape->journal_offset + run * sizeof *slot, (i - run) * sizeof *slot);
        run = i + 1;
    }
    const struct ring_streams *streams = journal_streams(saved->copy);
    for (uint32_t i = 0; streams != NULL && i < RING_HELD_SLOTS; ++i) {
        const struct ring_launch *slot = &streams->held[i];
        if (slot->number == 0)
            continue;
        earlier->launches -= slot->number <= earlier->last_launch && earlier->launches > 0;
        add_needs(spans, saved->copy, slot);
    }
}

static uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static void write_spans(struct archive_tables *tables, struct saved_ring *saved, const struct spans *spans) {
    for (size_t i = 0; i < spans->count; ++i) {
        for (const struct ring_span *run = saved->copy->area_runs; run < saved->copy->area_runs + RING_AREA_RUNS; ++run)
            area_chunks_write_saved(tables, saved,
                                    (struct ring_span){larger(spans->of[i].start, run->start),
                                                       spans->of[i].end < run->end ? spans->of[i].end : run->end});
    }
}

static void carry_ring(struct archive_tables *tables, struct saved_ring *saved, struct buffer *all_earlier) {
    struct archive_earlier earlier = {
        .ring = saved->index, .seq = saved->written_seq, .records = saved->written_records};
    struct spans spans = {.widest_gap = tables->file->rotation.part_bytes / 4};
    const uint64_t end = saved->copy->area_runs[RING_AREA_RUNS - 1].end, newest = tables->file->rotation.part_bytes / 2;
    add_span(&spans, (struct ring_span){end > newest ? end - newest : 0, end});
    tables_add_all_but_journal(tables, saved);
    add_recent_graphs(&spans, saved, 2 * tables->file->rotation.part_bytes);
    add_launches(tables, saved, &spans, &earlier);
    write_spans(tables, saved, &spans);
    buffer_add(all_earlier, &earlier, sizeof earlier);
}

void carry_rotate_if_due(struct archive_tables *tables) {
    if (!rotation_is_due(tables->file))
        return;
    tables_write_patches(tables);
    rotation_begin_part(tables->file);
    struct buffer earlier = {0};
    for (uint32_t i = 0; i < tables->ring_count; ++i)
        carry_ring(tables, tables->rings[i], &earlier);
    tables_write_earlier(tables, &earlier);
    buffer_free(&earlier);
    rotation_publish_part(tables->file);
    tables->has_news = true;
    tables->repeat_end = 0;
}

void carry_pass_on_rotated(struct archive_tables *tables, struct saved_ring *saved,
                           const struct ring_rotated *rotated) {
    if (memcmp(&saved->rotated, rotated, sizeof *rotated) == 0)
        return;
    saved->rotated = *rotated;
    const struct archive_earlier earlier = {saved->index,     0, rotated->seq, rotated->records, rotated->last_launch,
                                            rotated->launches};
    struct buffer payload = {0};
    buffer_add(&payload, &earlier, sizeof earlier);
    tables_write_earlier(tables, &payload);
    buffer_free(&payload);
}
