/* Writes the archive that a run on a GPU would leave, and compares such archives. */
#include "staged.h"

#include <stdio.h>
#include <stdlib.h>

#define JOURNAL_SLOTS 256U

static struct problem problem;

static void check(bool fine) {
    if (!fine) {
        (void)fprintf(stderr, "staged: %s\n", problem.text);
        abort();
    }
}

struct staged staged_begin(const char *path) {
    struct staged run = {.host = sample_ring(-1),
                         .gpu = sample_ring_with(0, JOURNAL_SLOTS, 0),
                         .writer = archive_create(path, NULL, &problem),
                         .now_ns = SAMPLE_TIME_NS,
                         .heap_bytes = 8};
    check(run.writer != NULL);
    run.host->header->state.failures_exact = run.gpu->header->state.failures_exact = true;
    run.host->header->state.ending = run.gpu->header->state.ending = RING_SETTLED;
    return run;
}

static void save_tables(struct staged *run) {
    check(archive_save_tables(run->writer, run->host, RING_EVERYTHING, &problem) &&
          archive_save_tables(run->writer, run->gpu, RING_EVERYTHING, &problem));
}

void staged_end(struct staged *run) {
    save_tables(run);
    check(archive_close(run->writer, true, &problem));
    ring_close(run->host);
    ring_close(run->gpu);
}

uint64_t staged_launch(struct staged *run, const char *kernel) {
    struct ring *gpu = run->gpu;
    const uint64_t number = ++gpu->header->state.launch_count;
    check(ring_patch(gpu, gpu->geometry.heap_offset + run->heap_bytes, kernel, strlen(kernel) + 1));
    struct ring_launch *slots = (void *)ring_table(gpu, gpu->geometry.journal_offset);
    slots[number % JOURNAL_SLOTS] = (struct ring_launch){.number = number,
                                                         .previous = number - 1,
                                                         .stream = 7,
                                                         .queued_ns = run->now_ns,
                                                         .finished_ns = run->now_ns + 1,
                                                         .kernel = {run->heap_bytes, {4, 1, 1}, {256, 1, 1}, 0}};
    gpu->header->tracks[0] = (struct ring_track){.finished = number, .newest = number};
    gpu->header->state.heap_bytes = run->heap_bytes += ((uint32_t)strlen(kernel) + 8) / 8 * 8;
    if (number % (JOURNAL_SLOTS / 2) == 0)
        save_tables(run);
    return number;
}

static void add(struct staged *run, struct entry *entry) {
    uint64_t *seq = &run->seqs[entry->ring == run->gpu];
    if (run->seqs[0] + run->seqs[1] == 0)
        save_tables(run);
    entry->seq = *seq;
    entry->time_ns = run->now_ns += 32;
    *seq += entry->count;
    check(archive_add(run->writer, entry, 1, &problem));
}

void staged_add(struct staged *run, const struct site *site, struct warp_at at, const void *body) {
    struct entry entry = sample_entry(at.launch != 0 ? run->gpu : run->host, site, at.lanes != 0 ? at.lanes : 1, body);
    entry.block[0] = at.block;
    entry.warp = at.warp;
    entry.grid_id = at.launch != 0 ? at.launch + run->grid_offset : 0;
    entry.launch = run->unnumbered ? 0 : at.launch;
    entry.node = at.node;
    entry.graph = entry.replay = at.node != 0;
    add(run, &entry);
}

void staged_lose(struct staged *run, struct ring *ring, uint64_t records) {
    add(run, &(struct entry){.ring = ring, .count = records, .exact = true});
}

void compared_add(struct compared *compared, size_t side, const char *path) {
    struct source *source = source_open(path, &problem);
    check(source != NULL && merge_add(&compared->merges[side], source, &problem));
}

const struct diff *compared_run(struct compared *compared, struct diff_options options) {
    compared->scratch.folder = "/tmp";
    if (compared->scratch.memory_bytes == 0)
        compared->scratch.memory_bytes = 1U << 20;
    options.scratch = &compared->scratch;
    options.filter.since_ns = INT64_MIN;
    options.filter.until_ns = INT64_MAX;
    compared->diff = diff_open(&compared->merges[SIDE_A], &compared->merges[SIDE_B], &options, &problem);
    check(compared->diff != NULL);
    return compared->diff;
}

const char *compared_text(struct compared *compared) {
    compared->text.size = 0;
    diff_add_text(&compared->text, compared->diff, (const struct text_style[SIDES]){{0}});
    return buffer_text(&compared->text);
}

void compared_close(struct compared *compared) {
    diff_close(compared->diff);
    merge_close(&compared->merges[SIDE_A]);
    merge_close(&compared->merges[SIDE_B]);
    buffer_free(&compared->text);
    *compared = (struct compared){0};
}
