/* Takes an archive's reader from one part to the next, and says what is missing: rotated away, damaged or cut. */
#include "archive/reader_state.h"

#include "ring/journal_slots.h"

#include <inttypes.h>
#include <stdio.h>

/* A part carries only the blocks that aren't zero, so what the reader has from before a gap must be cleared first. */
static void clear_tables(struct archive_reader *reader) {
    for (struct known_ring *known = reader->rings; known < reader->rings + ARCHIVE_MAX_RINGS; ++known) {
        if (known->ring == NULL)
            continue;
        const struct ring_geometry *shape = &known->ring->geometry;
        known->launches = known->ring->header->state.launch_count;
        memset(ring_table(known->ring, shape->kept_offset), 0, shape->data_offset - shape->kept_offset);
    }
}

bool reader_enter_next_part(struct archive_reader *reader) {
    const struct chain_link *done = reader->chain.first;
    const bool is_new = done->next == NULL;
    if (is_new && (!chain_extend(&reader->chain) || done->next == NULL || !reader->following)) {
        /* A reader that doesn't follow stops here, or it might never catch up with the writer. */
        reader->lacks_later = done->next == NULL && reader->continued;
        reader->ended = reader->stopped_early = done->next != NULL || reader->continued;
        return false;
    }
    const struct archive_part_head next = done->next->head;
    const bool is_adjacent = next.number - 1 == done->head.number;
    /* The writer removes the oldest part first. So a gap is its doing only if it came while the reader was behind. */
    const bool is_whole = is_adjacent ? reader->scanner.number >= next.previous_chunks : is_new;
    if (!is_whole) {
        reader->missing_part = reader->missing_part != 0 ? reader->missing_part : done->head.number + !is_adjacent;
        ++reader->mishaps;
        reader->process->damaged = true;
    }
    if (!is_whole || !is_adjacent)
        clear_tables(reader);
    reader->lacks_earlier = is_whole && !is_adjacent;
    reader->continued = reader->looked_ahead = reader->in_carried = false;
    chain_advance(&reader->chain);
    scanner_free(&reader->scanner);
    reader->scanner = (struct scanner){.fd = reader->chain.first->fd, .offset = sizeof(struct archive_header)};
    return true;
}

static uint64_t excess(uint64_t count, uint64_t over) {
    return count > over ? count - over : 0;
}

static void note_rotated(struct known_ring *known, const struct archive_earlier *earlier) {
    struct ring_rotated *rotated = &known->ring->rotated;
    if (earlier->seq > known->next_seq) {
        rotated->records += excess(earlier->records, known->records);
        rotated->seq = known->next_seq = earlier->seq;
        known->records = earlier->records;
    }
    if (earlier->last_launch > rotated->last_launch) {
        known->skipped = excess(earlier->launches, known->launches);
        rotated->launches += known->skipped;
        rotated->last_launch = earlier->last_launch;
    }
    ++known->ring->changes;
}

struct survivors {
    uint64_t after;
    uint64_t last;
    uint64_t count;
};

static void count_survivor(const struct ring_launch *slot, void *user) {
    struct survivors *survivors = user;
    survivors->count += slot->number > survivors->after && slot->number <= survivors->last;
}

void reader_recount_rotated(struct archive_reader *reader) {
    for (struct known_ring *known = reader->rings; known < reader->rings + ARCHIVE_MAX_RINGS; ++known) {
        if (known->skipped == 0)
            continue;
        struct ring_rotated *rotated = &known->ring->rotated;
        struct survivors survivors = {.after = known->launches, .last = rotated->last_launch};
        journal_visit_slots(known->ring, count_survivor, &survivors);
        rotated->launches -= excess(known->skipped, excess(survivors.last, survivors.after + survivors.count));
        known->skipped = 0;
    }
}

bool reader_apply_earlier(struct archive_reader *reader, const struct buffer *payload) {
    reader->in_carried = false;
    struct archive_earlier earlier;
    for (size_t at = 0; payload->size - at >= sizeof earlier; at += sizeof earlier) {
        memcpy(&earlier, payload->bytes + at, sizeof earlier);
        if (earlier.ring >= ARCHIVE_MAX_RINGS)
            return false;
        if (reader->lacks_earlier && reader->rings[earlier.ring].ring != NULL)
            note_rotated(&reader->rings[earlier.ring], &earlier);
    }
    return payload->size % sizeof earlier == 0;
}

void archive_follow(struct archive_reader *reader) {
    reader->following = true;
}

bool archive_stopped_early(const struct archive_reader *reader) {
    return reader->stopped_early;
}

bool archive_rotation(const struct archive_reader *reader, struct problem *note) {
    uint64_t records = 0, launches = 0;
    for (size_t i = 0; i < reader->process->ring_count; ++i) {
        records += reader->process->rings[i]->rotated.records;
        launches += reader->process->rings[i]->rotated.launches;
    }
    const bool any = records != 0 || launches != 0;
    struct buffer text = {0};
    if (records != 0)
        buffer_printf(&text, "%" PRIu64 " older record%s%s", records, records == 1 ? "" : "s",
                      launches != 0 ? " and " : "");
    if (launches != 0)
        buffer_printf(&text, "%" PRIu64 " older launch%s", launches, launches == 1 ? "" : "es");
    if (any)
        buffer_printf(&text, " %s rotated away, to keep the archive within DEVLOG_FILE_SIZE%s",
                      records + launches == 1 ? "was" : "were", reader->lacks_later ? "; " : "");
    if (reader->lacks_later)
        buffer_printf(&text, "the log goes on in part %" PRIu64 ", which isn't beside it",
                      reader->chain.first->head.number + 1);
    problem_set(note, "%s: %s", reader->name, buffer_text(&text));
    buffer_free(&text);
    return any || reader->lacks_later;
}

bool archive_damage(const struct archive_reader *reader, struct problem *problem) {
    const struct scanner *scanner = &reader->scanner;
    if (reader->too_new.text[0] != '\0') {
        *problem = reader->too_new;
        return true;
    }
    char damage[160] = "", cut[160] = "";
    if (reader->damaged_chunks > 0)
        (void)snprintf(damage, sizeof damage,
                       " has %" PRIu64 " damaged chunk%s at byte %" PRIu64 ", and what was there is missing",
                       reader->damaged_chunks, reader->damaged_chunks == 1 ? "" : "s, the first", reader->first_damage);
    if (scanner->error != 0)
        (void)snprintf(cut, sizeof cut, " can't be read past byte %" PRIu64 ": %s", scanner->offset,
                       strerror(scanner->error));
    else if (reader->cut && scanner->number == 0 && !scanner->searching)
        (void)snprintf(cut, sizeof cut, " is cut short before its first whole chunk, so everything is missing");
    else if (reader->cut)
        (void)snprintf(cut, sizeof cut, " is cut short after byte %" PRIu64 ", so anything logged later is missing",
                       scanner->offset);
    const char *file = reader->chain.first->path.text;
    struct buffer text = {0};
    if (reader->missing_part != 0)
        buffer_printf(&text, "%s is missing or cut short, though the parts around it are there%s",
                      series_part_path(reader->chain.stem.text, reader->missing_part).text,
                      damage[0] != '\0' || cut[0] != '\0' ? "; " : "");
    if (damage[0] != '\0')
        buffer_printf(&text, "%s%s%s", reader->damaged_file.text, damage, cut[0] != '\0' ? "; " : "");
    if (cut[0] != '\0')
        buffer_printf(&text, "%s%s",
                      damage[0] != '\0' && strcmp(reader->damaged_file.text, file) == 0 ? "it also" : file, cut);
    problem_set(problem, "%s", buffer_text(&text));
    buffer_free(&text);
    return reader->missing_part != 0 || damage[0] != '\0' || cut[0] != '\0';
}
