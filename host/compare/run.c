/* Reads one of the two runs that are compared. */
#include "compare/run.h"

#include "compare/launch_order.h"
#include "reader/launch_stream.h"

#include <errno.h>
#include <stdlib.h>

#define MOST_LAUNCHES (1U << 19) /* A run with more has its launches matched by number, so memory stays bounded. */

/* Gives the index of a ring's stream, which is added if it is new. Returns false if memory ran out. */
static bool find_stream(struct run *run, const struct ring *ring, uint32_t *index) {
    uint64_t found = run_stream_count(run);
    if (!table_get(&run->stream_of_ring, (uintptr_t)ring, &found)) {
        buffer_add(&run->streams, &(struct stream){.ring = ring, .first_gap = NO_GAP}, sizeof(struct stream));
        table_put(&run->stream_of_ring, (uintptr_t)ring, found);
    }
    *index = (uint32_t)found;
    if (run->streams.failed || run->stream_of_ring.failed)
        scratch_fail(run->spool.scratch, ENOMEM);
    return !scratch_failed(run->spool.scratch);
}

static void note_launch(const struct ring *ring, const struct launch *launch, void *user) {
    struct run *run = user;
    uint32_t index;
    if (run->launch_count >= MOST_LAUNCHES || !find_stream(run, ring, &index))
        return;
    const bool waited = !launch->chained && !launch->captured && launch->state >= LAUNCH_QUEUED;
    const struct known_launch known = {
        .number = launch->number, .previous = waited ? launch->previous : 0, .name = launch->name};
    struct buffer *list = &run_stream(run, index)->launches;
    buffer_add(list, &known, sizeof known);
    run->launch_count++;
    if (list->failed)
        scratch_fail(run->spool.scratch, ENOMEM);
}

static void collect_launches(struct process *process, void *user) {
    launch_stream_collect(user, process);
}

static void note_gap(struct stream *stream, uint64_t from, uint64_t end) {
    stream->first_gap = from < stream->first_gap ? from : stream->first_gap;
    stream->gaps_end = end > stream->gaps_end ? end : stream->gaps_end;
}

/* Notes any gap. A log that begins late with no loss has either been rotated, or goes on from an earlier one. */
static void follow_sequence(struct run *run, struct stream *stream, const struct entry *entry) {
    if (entry->seq > 0 && stream->next_seq == 0)
        stream->resumed = true;
    else if (entry->seq > stream->next_seq)
        note_gap(stream, stream->next_seq, entry->seq);
    stream->next_seq = entry->seq + entry->count;
    if (entry->site == NULL) {
        note_gap(stream, entry->seq, stream->next_seq);
        coverage_add_loss(&run->coverage, entry);
    }
}

static void note_chosen(struct stream *stream, const struct entry *entry) {
    stream->first_tid = stream->chosen ? stream->first_tid : entry->block[0];
    stream->several_threads |= stream_is_host(stream) && entry->block[0] != stream->first_tid;
    stream->chosen = true;
    stream->overlapping |= entry->grid_id < stream->last_grid;
    stream->last_grid = entry->grid_id;
    stream->unnumbered |= entry->launch == 0;
    stream->last_launch = entry->launch > stream->last_launch ? entry->launch : stream->last_launch;
}

static void read_entries(struct run *run, const struct filter *filter) {
    struct buffer message = {0};
    struct item item;
    memset(&item, 0, sizeof item);
    for (const struct entry *entry; !scratch_failed(run->spool.scratch) && (entry = merge_next(run->merge)) != NULL;) {
        if (entry->ring != item.entry.ring && !find_stream(run, entry->ring, &item.stream))
            break;
        item.entry = *entry;
        struct stream *stream = run_stream(run, item.stream);
        follow_sequence(run, stream, entry);
        if (entry->site == NULL)
            continue;
        if (entry->site->kind == DEVLOG_SITE_PROGRESS) {
            run->has_bars = true;
        } else if (!catalog_add(&run->catalog, entry, &item.statement)) {
            break;
        } else if (filter_apply(filter, &item.entry, &message)) {
            note_chosen(stream, entry);
            spool_add(&run->spool, &item);
        }
    }
    if (message.failed)
        scratch_fail(run->spool.scratch, ENOMEM);
    buffer_free(&message);
}

/* Gives every ring a stream, even one with no entry, and notes what only the end of reading shows. */
static void finish_streams(struct run *run, size_t process_index) {
    struct source *source = run->merge->sources[process_index];
    const struct process *process = source_process(source);
    struct problem ignored;
    const bool unfinished = process_is_logging(process) || source_damage(source, &ignored);
    uint32_t index;
    for (size_t r = 0; r < process->ring_count && find_stream(run, process->rings[r], &index); r++) {
        struct stream *stream = run_stream(run, index);
        const struct ring *ring = stream->ring;
        stream->process = (uint32_t)process_index;
        stream->open_ended = unfinished || ring_sites_full(ring) || ring->header->state.ending == RING_UNSETTLED;
        if (ring->rotated.records > 0)
            note_gap(stream, 0, ring->rotated.seq);
        stream->resumed &= ring->rotated.records == 0;
        run->resumed |= stream->resumed;
        run->coverage.inexact |= stream->first_gap != NO_GAP && ring->rotated.records == 0 && run->coverage.lost == 0;
        launches_sort(&stream->launches);
    }
}

void run_read(struct run *run, const struct filter *filter) {
    struct launch_stream launches = {.each = note_launch, .user = run};
    for (size_t i = 0; i < run->merge->count; i++)
        source_watch_tables(run->merge->sources[i], collect_launches, &launches);
    read_entries(run, filter);
    launch_stream_finish(&launches);
    run->spool_end = spool_mark(&run->spool);
    coverage_finish(&run->coverage, run->merge);
    catalog_count_failures(&run->catalog, run->merge);
    if (launches.out_of_memory || run->catalog.failed)
        scratch_fail(run->spool.scratch, ENOMEM);
    for (size_t i = 0; i < run->merge->count; i++) {
        source_watch_tables(run->merge->sources[i], NULL, NULL);
        finish_streams(run, i);
    }
}

void run_free(struct run *run) {
    for (size_t i = 0; i < run_stream_count(run); i++) {
        buffer_free(&run_stream(run, i)->launches);
        table_free(&run_stream(run, i)->threads);
        table_free(&run_stream(run, i)->sample_counts);
        table_free(&run_stream(run, i)->sample_threads);
    }
    buffer_free(&run->streams);
    table_free(&run->stream_of_ring);
    catalog_free(&run->catalog);
    spool_clear(&run->spool);
    free(run->pair_of_statement);
    sorter_close(run->sorter);
}
