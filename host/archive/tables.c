/* Writes rings' tables to an archive as patches, and repeats those that everything after them depends on. */
#include "archive/tables.h"

#include "archive/area_chunks.h"
#include "archive/carry.h"
#include "ring/sections.h"

#include <errno.h>
#include <stdlib.h>

#define PATCHES_BYTES (512U << 10) /* A chunk of patches ends once it has this much, and no patch has more. */
#define BLOCK_BYTES 64U            /* Tables are compared in blocks of this size. */
#define REPEAT_BYTES (256U << 10)  /* With nothing new to repeat, repeats are at least this far apart. */

/* Some bytes of a ring, with their place in the ring's file and in the saved copy. */
struct range {
    const uint8_t *from;
    uint8_t *saved;
    uint64_t offset;
    uint64_t bytes;
};

void tables_write_patches(struct archive_tables *tables) {
    if (tables->patches.size > 0 || tables->patches.failed)
        archive_file_add(tables->file, tables->patches_kind, &tables->patches);
}

static void add_patch(struct archive_tables *tables, const struct saved_ring *saved, uint64_t offset, const void *bytes,
                      size_t size) {
    for (size_t done = 0; done < size; done += PATCHES_BYTES) {
        const size_t part = size - done < PATCHES_BYTES ? size - done : PATCHES_BYTES;
        const struct archive_patch patch = {saved->index, (uint32_t)part, offset + done};
        buffer_add(&tables->patches, &patch, sizeof patch);
        buffer_add(&tables->patches, (const char *)bytes + done, part);
        if (tables->patches.size >= PATCHES_BYTES)
            tables_write_patches(tables);
    }
}

/* Adds a patch for each run of blocks that `differs` picks out. It may bring the saved block up to date first. */
static inline void add_blocks(struct archive_tables *tables, const struct saved_ring *saved, struct range range,
                              size_t block_bytes, bool (*differs)(const struct range *range, size_t at, size_t size)) {
    size_t run = 0; /* Where the run that ends at this block starts. */
    for (size_t at = 0; at < range.bytes; at += block_bytes) {
        const size_t size = range.bytes - at < block_bytes ? range.bytes - at : block_bytes;
        if (differs(&range, at, size))
            continue;
        if (run < at)
            add_patch(tables, saved, range.offset + run, range.saved + run, at - run);
        run = at + size;
    }
    add_patch(tables, saved, range.offset + run, range.saved + run, range.bytes - run);
}

static inline bool update(uint8_t *saved, const void *fresh, size_t size) {
    const bool changed = memcmp(saved, fresh, size) != 0;
    if (changed)
        memcpy(saved, fresh, size);
    return changed;
}

static inline bool block_changed(const struct range *range, size_t at, size_t size) {
    uint8_t block[BLOCK_BYTES];
    ring_copy_shared(block, range->from + at, size);
    return update(range->saved + at, block, size);
}

/* Two kinds of slot are left for the next save. One that is being rewritten would put one launch's number on another's
 * words. One that was filled during this save could reach a reader before the launches that come before it. */
static inline bool launch_changed(const struct range *range, size_t at, size_t size) {
    const struct ring_launch *from = (const void *)(range->from + at);
    const struct ring_header *live = (const void *)(range->from - range->offset);
    const struct ring_header *saved = (const void *)(range->saved - range->offset);
    struct ring_launch slot;
    ring_copy_shared(&slot, from, sizeof slot);
    if (slot.number > saved->state.launch_count + 1 &&
        slot.number <= __atomic_load_n(&live->state.launch_count, __ATOMIC_RELAXED) + 1)
        return false;
    return slot.number == __atomic_load_n(&from->number, __ATOMIC_ACQUIRE) && update(range->saved + at, &slot, size);
}

static inline bool block_is_used(const struct range *range, size_t at, size_t size) {
    static const uint8_t zeros[BLOCK_BYTES];
    return memcmp(range->saved + at, zeros, size) != 0;
}

static struct range tables_range(struct saved_ring *saved, const struct ring *ring, uint64_t offset, uint64_t end) {
    return (struct range){ring_table(ring, offset), saved->tables + offset, offset, end - offset};
}

static void add_changes(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring,
                        uint64_t offset, uint64_t end) {
    add_blocks(tables, saved, tables_range(saved, ring, offset, end), BLOCK_BYTES, block_changed);
}

/* The geometry is left out, so that the archive keeps the checked copy of it. */
static void add_header_changes(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring) {
    add_changes(tables, saved, ring, offsetof(struct ring_header, overflow_open),
                offsetof(struct ring_header, geometry));
    add_changes(tables, saved, ring, offsetof(struct ring_header, words), ARCHIVE_RING_HEADER_BYTES);
    add_changes(tables, saved, ring, sizeof(struct ring_header), ring_directory_end(&saved->geometry));
    saved->header_is_fresh = true;
}

bool tables_take_reader_room(struct archive_tables *tables, uint64_t bytes, uint32_t rings) {
    tables->reader_bytes += bytes;
    if (tables->reader_bytes > ARCHIVE_MAX_TABLE_BYTES || tables->ring_count + rings > ARCHIVE_MAX_RINGS)
        archive_file_fail(tables->file, "it holds as many rings as an archive can", "reset the device less often");
    return !tables->file->failed;
}

struct saved_ring *tables_find(struct archive_tables *tables, const struct ring *ring) {
    for (uint32_t i = 0; i < tables->ring_count && !tables->file->failed; ++i) {
        const struct saved_ring *saved = tables->rings[i];
        if (memcmp(&saved->identity, &ring->identity, offsetof(struct ring_identity, host)) == 0 &&
            memcmp(&saved->geometry, &ring->geometry, sizeof ring->geometry) == 0)
            return tables->rings[i];
    }
    if (!tables_take_reader_room(tables, ring->geometry.data_offset, 1))
        return NULL;
    struct saved_ring *saved = calloc(1, sizeof *saved + ring->geometry.data_offset);
    const bool rotates = tables->file->rotation.limit_bytes != 0;
    if (saved == NULL || (rotates && (saved->copy = calloc(1, sizeof *saved->copy)) == NULL)) {
        free(saved);
        archive_file_fail_with(tables->file, ENOMEM);
        return NULL;
    }
    if (rotates) {
        saved->copy->geometry = ring->geometry;
        saved->copy->header = (void *)saved->tables;
        saved->copy->fd = -1;
    }
    saved->index = tables->ring_count;
    saved->identity = ring->identity;
    saved->geometry = ring->geometry;
    ring_copy_shared(saved->tables, ring->header, ARCHIVE_RING_HEADER_BYTES);
    memcpy(saved->tables + offsetof(struct ring_header, geometry), &ring->geometry, sizeof ring->geometry);
    tables->patches_kind = ARCHIVE_CHUNK_PATCHES;
    tables->has_news = true;
    add_patch(tables, saved, 0, saved->tables, ARCHIVE_RING_HEADER_BYTES);
    return tables->rings[tables->ring_count++] = saved;
}

/* Returns all of the ring's overflow, or an empty range if it isn't open or the file has failed. */
static struct range overflow_range(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring) {
    const uint8_t *from = ring_overflow(ring);
    if (from != NULL && saved->overflow == NULL && tables_take_reader_room(tables, RING_OVERFLOW_BYTES, 0) &&
        (saved->overflow = calloc(1, RING_OVERFLOW_BYTES)) == NULL)
        archive_file_fail_with(tables->file, ENOMEM);
    if (from == NULL || saved->overflow == NULL)
        return (struct range){0};
    return (struct range){from, saved->overflow, saved->geometry.overflow_offset, RING_OVERFLOW_BYTES};
}

static void add_site(struct archive_tables *tables, struct saved_ring *saved, const struct entry *entry) {
    const struct site *site = entry->site;
    const uint64_t start = saved->geometry.sites_offset, at = (uint64_t)site->number * DEVLOG_SITE_GRANULE_BYTES;
    const struct range table = site->number < DEVLOG_SITE_COUNT
                                   ? tables_range(saved, entry->ring, start, start + RING_SITE_BYTES)
                                   : overflow_range(tables, saved, entry->ring);
    if (at + site->bytes > table.bytes)
        return;
    ring_copy_shared(table.saved + at, table.from + at, site->bytes);
    add_patch(tables, saved, table.offset + at, table.saved + at, site->bytes);
    saved->described_sites[site->number / 8] |= (uint8_t)(1U << site->number % 8);
    tables->has_news = true;
}

void tables_describe(struct archive_tables *tables, struct saved_ring *saved, const struct entry *entry) {
    const struct site *site = entry->site;
    /* A loss always brings the header up to date, since the header says why records are lost. */
    if (!saved->header_is_fresh || site == NULL)
        add_header_changes(tables, saved, entry->ring);
    if (site != NULL && (saved->described_sites[site->number / 8] >> site->number % 8 & 1) == 0)
        add_site(tables, saved, entry);
}

void tables_add_saved(struct archive_tables *tables, const struct saved_ring *saved, uint64_t offset, size_t size) {
    add_patch(tables, saved, offset, saved->tables + offset, size);
}

static void add_used(struct archive_tables *tables, struct saved_ring *saved, uint64_t offset, uint64_t end) {
    add_blocks(tables, saved, (struct range){NULL, saved->tables + offset, offset, end - offset}, BLOCK_BYTES,
               block_is_used);
}

/* Adds again what entries depend on: the header, the directory, the sites, the kept failures and the heap. */
static void add_descriptions(struct archive_tables *tables, struct saved_ring *saved) {
    const struct ring_geometry *shape = &saved->geometry;
    tables_add_saved(tables, saved, 0, ARCHIVE_RING_HEADER_BYTES);
    add_used(tables, saved, sizeof(struct ring_header), shape->branches_offset);
    add_patch(tables, saved, shape->heap_offset, saved->heap.bytes, saved->heap.size);
    if (saved->overflow != NULL)
        add_blocks(tables, saved, (struct range){NULL, saved->overflow, shape->overflow_offset, RING_OVERFLOW_BYTES},
                   BLOCK_BYTES, block_is_used);
}

void tables_add_all_but_journal(struct archive_tables *tables, struct saved_ring *saved) {
    const struct ring_geometry *shape = &saved->geometry;
    add_descriptions(tables, saved);
    add_used(tables, saved, shape->branches_offset, shape->journal_offset);
    add_used(tables, saved, shape->warps_offset, shape->data_offset);
}

static void repeat_ring(struct archive_tables *tables, struct saved_ring *saved) {
    const struct ring_geometry *shape = &saved->geometry;
    add_descriptions(tables, saved);
    /* Sections that are saved with the journal hold its streams' progress, which a lost patch would leave behind. */
    const struct ring copy = {.geometry = *shape, .header = (void *)saved->tables};
    struct ring_section section;
    for (uint32_t i = 0; i < shape->section_count; ++i)
        if (ring_section_at(&copy, i, &section) && section.part <= RING_JOURNAL)
            tables_add_saved(tables, saved, section.offset, section.bytes);
}

void tables_repeat(struct archive_tables *tables) {
    tables_write_patches(tables);
    const uint64_t start = tables->file->bytes;
    if (start == tables->repeat_end || tables->file->failed)
        return;
    tables->patches_kind = ARCHIVE_CHUNK_REPEAT;
    for (uint32_t i = 0; i < tables->ring_count; ++i)
        repeat_ring(tables, tables->rings[i]);
    tables_write_patches(tables);
    tables->patches_kind = ARCHIVE_CHUNK_PATCHES;
    tables->has_news = false;
    tables->repeat_end = tables->file->bytes;
    tables->repeat_bytes = tables->repeat_end - start;
}

/* A kill may come at any time, so news is repeated soon: at once while the file is small, and then as often as keeps
 * repeats under a fifth of it. With no news they take at most a thirtieth. */
static void repeat_if_due(struct archive_tables *tables) {
    const uint64_t bytes = tables->file->bytes, since = bytes - tables->repeat_end;
    if (tables->has_news ? bytes < REPEAT_BYTES / 16 || since >= 4 * tables->repeat_bytes
                         : since >= REPEAT_BYTES && since >= 29 * tables->repeat_bytes)
        tables_repeat(tables);
}

void tables_flush(struct archive_tables *tables) {
    tables_write_patches(tables);
    repeat_if_due(tables);
    for (uint32_t i = 0; i < tables->ring_count; ++i)
        tables->rings[i]->header_is_fresh = false;
}

static void add_heap(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring) {
    const size_t bytes = ring_heap_bytes(ring), before = saved->heap.size;
    if (bytes <= before || !tables_take_reader_room(tables, bytes - before, 0))
        return;
    buffer_add(&saved->heap, ring->heap + before, bytes - before);
    if (saved->heap.failed)
        archive_file_fail_with(tables->file, ENOMEM);
    add_patch(tables, saved, saved->geometry.heap_offset + before, ring->heap + before, bytes - before);
    tables->has_news = true;
}

/* A whole journal of new launches may be more than a rotating archive may hold. So they are added oldest first, in
 * steps that each bring their share of the area, and a new part may begin after any step. */
static void add_launches_in_steps(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring,
                                  uint64_t newest) {
    const uint64_t slots = saved->geometry.journal_slots, slot_bytes = sizeof(struct ring_launch);
    const uint64_t step = tables->file->rotation.part_bytes / slot_bytes;
    if (newest <= saved->launch_count)
        return;
    for (uint64_t left = newest - saved->launch_count < slots ? newest - saved->launch_count : slots; left > step;) {
        const uint64_t first = (newest - left + 1) % slots, count = step < slots - first ? step : slots - first;
        const uint64_t offset = saved->geometry.journal_offset + first * slot_bytes;
        add_blocks(tables, saved, tables_range(saved, ring, offset, offset + count * slot_bytes), slot_bytes,
                   launch_changed);
        left -= count;
        saved->launch_count = newest - left;
        tables_write_patches(tables);
        const struct ring_launch *last = (const void *)(saved->tables + offset + (count - 1) * slot_bytes);
        area_chunks_write_up_to(tables, saved, ring, last->position);
        carry_rotate_if_due(tables);
    }
}

/* After a stall, a whole journal of launches may get their finishing times at once, and those would push everything out
 * of a small archive. So changes are added from the newest launch back, and past two parts' worth are only noted. */
static void add_newest_changes(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring) {
    const uint64_t slots = saved->geometry.journal_slots, slot_bytes = sizeof(struct ring_launch);
    const uint64_t start = saved->geometry.journal_offset, next = saved->launch_count + 1;
    const struct range journal = tables_range(saved, ring, start, start + slots * slot_bytes);
    uint64_t room = 2 * tables->file->rotation.part_bytes / slot_bytes;
    for (uint64_t back = 0; back < slots && back < next; ++back) {
        const uint64_t at = (next - back) % slots * slot_bytes;
        if (launch_changed(&journal, at, slot_bytes) && room > 0) {
            tables_add_saved(tables, saved, start + at, slot_bytes);
            --room;
        }
    }
}

static void add_journal(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring,
                        enum ring_part part) {
    const struct ring_geometry *shape = &saved->geometry;
    const uint64_t newest = ((const struct ring_header *)(const void *)saved->tables)->state.launch_count;
    const uint64_t part_bytes = tables->file->rotation.part_bytes;
    const bool outgrows_part = part_bytes != 0 && part_bytes < shape->journal_slots * sizeof(struct ring_launch);
    if (outgrows_part)
        add_launches_in_steps(tables, saved, ring, newest);
    saved->launch_count = newest;
    /* Until the journal first wraps, the slots after the newest launch are empty. */
    const bool is_whole = part == RING_EVERYTHING || saved->launch_count >= shape->journal_slots;
    const uint64_t slots = is_whole ? shape->journal_slots : saved->launch_count + 1;
    const uint64_t end = shape->journal_offset + slots * sizeof(struct ring_launch);
    add_changes(tables, saved, ring, shape->branches_offset, shape->journal_offset);
    if (outgrows_part)
        add_newest_changes(tables, saved, ring);
    else
        add_blocks(tables, saved, tables_range(saved, ring, shape->journal_offset, end), sizeof(struct ring_launch),
                   launch_changed);
    if (part == RING_EVERYTHING)
        add_changes(tables, saved, ring, end, shape->data_offset);
}

void tables_write_earlier(struct archive_tables *tables, struct buffer *earlier) {
    tables_write_patches(tables);
    archive_file_add(tables->file, ARCHIVE_CHUNK_EARLIER, earlier);
}

/* The header is read first, and the heap and the area last, so that whatever one part names is in those after it. */
void tables_save(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring,
                 enum ring_part part) {
    const struct ring_geometry *shape = &saved->geometry;
    add_header_changes(tables, saved, ring);
    const uint64_t area_end = __atomic_load_n(&ring->header->area.written, __ATOMIC_ACQUIRE);
    carry_pass_on_rotated(tables, saved, &ring->rotated);
    struct ring_section section;
    for (uint32_t i = 0; part != RING_EVERYTHING && i < shape->section_count; ++i)
        if (ring_section_at(ring, i, &section) && section.part <= part)
            add_changes(tables, saved, ring, section.offset, section.offset + (section.bytes + 7) / 8 * 8);
    /* A part that begins in the middle of this save must have the names of the launches that it carries. */
    if (saved->copy != NULL)
        add_heap(tables, saved, ring);
    if (part >= RING_JOURNAL)
        add_journal(tables, saved, ring, part);
    if (part == RING_EVERYTHING) {
        add_changes(tables, saved, ring, shape->sites_offset, shape->branches_offset);
        const struct range overflow = overflow_range(tables, saved, ring);
        if (overflow.bytes > 0)
            add_blocks(tables, saved, overflow, BLOCK_BYTES, block_changed);
    }
    add_heap(tables, saved, ring);
    /* In a rotating archive, arguments that ran ahead of their launches would be removed ahead of them too. */
    if (saved->copy == NULL || !area_chunks_write_up_to(tables, saved, ring, area_end))
        area_chunks_write_new(tables, saved, ring);
    archive_file_add(tables->file, ARCHIVE_CHUNK_LAST_PATCHES, &tables->patches);
    carry_rotate_if_due(tables);
    repeat_if_due(tables);
}

void tables_free(struct archive_tables *tables) {
    for (uint32_t i = 0; i < tables->ring_count; ++i) {
        buffer_free(&tables->rings[i]->heap);
        free(tables->rings[i]->overflow);
        if (tables->rings[i]->copy != NULL)
            free(tables->rings[i]->copy->area);
        free(tables->rings[i]->copy);
        free(tables->rings[i]);
    }
    buffer_free(&tables->patches);
    buffer_free(&tables->area);
}
