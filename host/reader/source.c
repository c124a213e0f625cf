/* Reads a source, giving every record once.
 *
 * The archive is read first, and then each ring from where the archive left off. Callers see one view of each ring
 * throughout: the archive's, which is then brought up to date from the file. */
#include "reader/source.h"

#include "reader/parts.h"
#include "ring/reader.h"

#include <stdlib.h>

void source_follow(struct source *source) {
    source->following = true;
    if (source->archive != NULL)
        archive_follow(source->archive->reader);
}

void source_watch_tables(struct source *source, void (*changed)(struct process *process, void *user), void *user) {
    source->changed = changed;
    source->user = user;
}

void source_watch_unknown(struct source *source, archive_unknown_function each, void *user) {
    if (source->archive != NULL)
        archive_watch_unknown(source->archive->reader, each, user);
}

static void announce_tables(struct source *source) {
    if (source->changed != NULL)
        source->changed(source_process(source), source->user);
}

static void end_reading(struct source *source) {
    source->ended = true;
    announce_tables(source);
}

static bool run_out_of_memory(struct source *source) {
    source->out_of_memory = true;
    end_reading(source);
    return false;
}

static bool add_strands(struct source *source) {
    const size_t count = source->files->ring_count;
    if (count == source->strand_count)
        return true;
    struct strand *strands = reallocarray(source->strands, count, sizeof *strands);
    if (strands != NULL)
        source->strands = strands;
    struct reader **readers = (struct reader **)reallocarray((void *)source->readers, count, sizeof(struct reader *));
    if (readers != NULL)
        source->readers = readers;
    if (strands == NULL || readers == NULL)
        return run_out_of_memory(source);
    for (; source->strand_count < count; source->strand_count++)
        strands[source->strand_count] = (struct strand){0};
    return true;
}

static struct ring *view_to_show(struct source *source, struct ring *file) {
    if (source->archive == NULL)
        return file;
    struct process *shown = &source->archive->process;
    const size_t twin = parts_find_twin(shown, file);
    if (twin < shown->ring_count)
        return shown->rings[twin];
    struct problem ignored;
    struct ring *blank = ring_blank(file->header, shown->path, &ignored);
    if (blank != NULL)
        ring_copy(blank, file, RING_EVERYTHING);
    return blank != NULL && process_add(shown, blank) ? blank : NULL;
}

static bool add_readers(struct source *source) {
    if (!add_strands(source))
        return false;
    for (; source->reader_count < source->strand_count; source->reader_count++) {
        struct ring *file = source->files->rings[source->reader_count];
        struct strand *strand = &source->strands[source->reader_count];
        strand->shown = view_to_show(source, file);
        struct reader *reader = strand->shown != NULL ? reader_open(file) : NULL;
        if (reader == NULL)
            return run_out_of_memory(source);
        const uint64_t rotated_seq = strand->shown->rotated.seq;
        reader_skip_to(reader, strand->archived_seq > rotated_seq ? strand->archived_seq : rotated_seq);
        source->readers[source->reader_count] = reader;
    }
    return true;
}

static void copy_tables_to_archive(struct source *source, enum ring_part part) {
    if (source->archive == NULL)
        return;
    source->archive->process.alive = source->files->alive;
    source->archive->process.damaged |= source->files->damaged;
    for (size_t i = 0; i < source->reader_count; i++)
        ring_copy(source->strands[i].shown, source->files->rings[i], part);
}

/* Whether a ring has journalled so many launches since the watcher was last told that some might soon be lost. */
static bool journal_is_due(struct source *source) {
    bool due = false;
    for (size_t i = 0; source->changed != NULL && i < source->reader_count; i++) {
        const struct ring *file = source->files->rings[i];
        due |= file->header->state.launch_count > source->strands[i].announced + file->geometry.journal_slots / 8;
    }
    return due;
}

static void refresh_files(struct source *source, enum ring_part part) {
    process_refresh(source->files, part);
    if (!add_readers(source))
        return;
    source->finishing = !source->following || !source->files->alive;
    const bool announces = !source->finishing && journal_is_due(source);
    for (size_t i = 0; source->finishing && i < source->reader_count; i++)
        reader_finish(source->readers[i]);
    if (source->finishing || announces) {
        /* The tables are read after the entries' end has been fixed, so they hold all that those entries refer to. */
        part = source->finishing || part == RING_EVERYTHING ? RING_EVERYTHING : RING_JOURNAL;
        for (size_t i = 0; i < source->reader_count; i++) {
            ring_refresh(source->files->rings[i], part);
            source->strands[i].announced = source->files->rings[i]->header->state.launch_count;
        }
    }
    copy_tables_to_archive(source, part);
    if (announces)
        announce_tables(source);
}

void source_refresh(struct source *source, enum ring_part part) {
    struct archive_part *archive = source->archive;
    if (source->finishing) {
        /* The header can still change, because `devlog run` stores the signal in it after the process has died. */
        ring_refresh(source->files->rings[0], RING_HEADER);
        copy_tables_to_archive(source, RING_HEADER);
    } else if (archive != NULL && !archive->read) {
        archive->process.alive = archive->live = archive_is_live(archive->reader);
    } else if (!source->ended) {
        refresh_files(source, part);
    }
}

static void note_archived(struct source *source, const struct entry *entry) {
    struct problem ignored;
    if (entry->site == NULL && !source->archive->cut)
        source->archive->chunks_damaged |= archive_damage(source->archive->reader, &ignored);
    if (source->files == NULL || !add_strands(source))
        return;
    const size_t twin = parts_find_twin(source->files, entry->ring);
    if (twin < source->strand_count)
        source->strands[twin].archived_seq = entry->seq + entry->count;
}

static const struct entry *next_archived(struct source *source) {
    struct archive_part *archive = source->archive;
    const struct entry *entry = NULL;
    enum archive_event event;
    while ((event = archive_next(archive->reader, &entry)) == ARCHIVE_TABLES)
        announce_tables(source);
    if (event == ARCHIVE_ENTRY) {
        note_archived(source, entry);
        return entry;
    }
    archive->cut = event == ARCHIVE_CUT;
    if (archive->cut && archive->live && source->following && source->files == NULL)
        return NULL;
    archive->read = true;
    archive->live &= archive->cut;
    archive->process.alive = archive->cut ? archive->live : !archive_process_ended(archive->reader);
    if (source->files == NULL) {
        archive->process.damaged |= archive->cut && !archive->live;
        end_reading(source);
    } else if (archive_stopped_early(archive->reader)) {
        /* The rings are far ahead by now, and the gap up to them is no loss. So only their tables are taken, and not
         * even those by a caller that follows every launch. */
        if (source->changed == NULL)
            refresh_files(source, RING_EVERYTHING);
        end_reading(source);
    }
    return NULL;
}

static const struct entry *next_in_files(struct source *source) {
    if (source->reader_count == 0)
        refresh_files(source, RING_EVERYTHING);
    if (source->ended)
        return NULL;
    const struct entry *entry = readers_peek(source->readers, source->reader_count, &source->next_reader);
    if (entry == NULL) {
        if (source->finishing)
            end_reading(source);
        return NULL;
    }
    struct ring *shown = source->strands[source->next_reader].shown;
    if (entry->site != NULL && entry->ring == shown)
        return entry;

    source->adjusted = *entry;
    source->adjusted.ring = shown;
    if (entry->site != NULL) {
        const struct site *site = site_get(shown, entry->site->number);
        source->adjusted.site = site != NULL ? site : entry->site;
    } else if (!source->files->alive && shown->header->state.ending != RING_SETTLED) {
        /* Nobody read the writers' last ticket, so more may be missing than the gaps show. */
        source->adjusted.exact = false;
    }
    return &source->adjusted;
}

const struct entry *source_peek(struct source *source) {
    if (source->next != NULL || source->ended)
        return source->next;
    if (source->archive != NULL && !source->archive->read)
        source->next = next_archived(source);
    if (source->files != NULL && !source->ended && (source->archive == NULL || source->archive->read))
        source->next = next_in_files(source);
    return source->next;
}

void source_advance(struct source *source) {
    if (source->reader_count > 0)
        reader_advance(source->readers[source->next_reader]);
    source->next = NULL;
}

bool source_ended(const struct source *source) {
    return source->ended;
}

bool source_is_live(const struct source *source) {
    return source->files != NULL ? source->files->alive : source->archive->live;
}

bool source_rotation(struct source *source, struct problem *note) {
    struct archive_part *archive = source->archive;
    if (archive == NULL || !archive_rotation(archive->reader, note) || strcmp(note->text, archive->told.text) == 0)
        return false;
    archive->told = *note;
    return true;
}

bool source_damage(const struct source *source, struct problem *problem) {
    const struct archive_part *archive = source->archive;
    const struct process *files = source->files;
    if (source->out_of_memory)
        return !problem_set(problem, "out of memory, so only part of %s was read", files->path);
    for (size_t i = 0; files != NULL && i < files->ring_count; i++)
        if (files->damaged || files->rings[i]->damaged)
            return !problem_set(problem, "%s is damaged or cut short, so records may be missing", files->path);
    if (archive == NULL)
        return false;
    const bool cut_is_harmless = archive->live || (files != NULL && source->files_named);
    if ((archive->cut && cut_is_harmless && !archive->chunks_damaged) || !archive_damage(archive->reader, problem))
        return false;
    if (files != NULL && archive->cut) {
        const struct problem cut = *problem;
        problem_set(problem, "%s. What came later was read from the rings in %s", cut.text, files->path);
    }
    return true;
}
