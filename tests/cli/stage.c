/* Writes the archive that a GPU's run would leave, which CPU threads can't: whole warps, blocks and launches.
 *
 *   stage HOST_RING ARCHIVE LAUNCHES
 *
 * The ring's first statement, which has one int, serves as the kernel's. Each launch has two warps. That of block 0
 * logs the launch's number, and that of block 1,2,0 (threads 32 to 63) logs each lane's. The last launch never ends. */
#include "archive/writer.h"
#include "base/clock.h"
#include "process/process.h"

#include <stdio.h>
#include <stdlib.h>

#define JOURNAL_SLOTS 16U
#define NAME_OFFSET 8U

static struct problem problem;

static void check(bool fine) {
    if (!fine) {
        (void)fprintf(stderr, "stage: %s\n", problem.text);
        exit(1);
    }
}

static struct ring *make_gpu_ring(const struct ring *host) {
    static const char name[] = "scatter(int*, int)";
    struct ring_header header = *host->header;
    struct ring_geometry *shape = &header.geometry;
    header.identity.device = 0;
    shape->journal_slots = JOURNAL_SLOTS;
    shape->warp_slots = 0;
    shape->warps_offset = shape->journal_offset + JOURNAL_SLOTS * sizeof(struct ring_launch);
    shape->data_offset = shape->warps_offset;
    shape->heap_offset = shape->data_offset + shape->data_bytes + DEVLOG_MAX_ENTRY_BYTES;
    struct ring *gpu = ring_blank(&header, "the GPU's ring", &problem);
    check(gpu != NULL && ring_patch(gpu, shape->sites_offset, ring_table(host, shape->sites_offset), RING_SITE_BYTES) &&
          ring_patch(gpu, shape->heap_offset + NAME_OFFSET, name, sizeof name));
    return gpu;
}

static void add_launch(struct archive_writer *writer, struct ring *gpu, uint64_t number) {
    const int64_t now_ns = gpu->identity.ring_start_ns + (int64_t)number * NS_PER_MS;
    struct ring_launch *slots = (void *)ring_table(gpu, gpu->geometry.journal_offset);
    slots[(number - 1) % JOURNAL_SLOTS].finished_ns = now_ns;
    slots[number % JOURNAL_SLOTS] = (struct ring_launch){.number = number,
                                                         .previous = number - 1,
                                                         .stream = 7,
                                                         .queued_ns = now_ns,
                                                         .kernel = {NAME_OFFSET, {2, 3, 1}, {64, 1, 1}, 0}};
    gpu->header->tracks[0] = (struct ring_track){.finished = number - 1, .newest = number};
    gpu->header->state.launch_count = number;
    gpu->header->state.alive_ns = now_ns + NS_PER_MS;

    for (uint32_t warp = 0; warp < 2; warp++) {
        uint32_t values[32];
        for (uint32_t lane = 0; lane < 32; lane++)
            values[lane] = warp == 0 ? (uint32_t)number : lane;
        const struct entry entry = {.ring = gpu,
                                    .site = site_next(gpu, 0),
                                    .seq = (number - 1) * 64 + warp * 32,
                                    .count = 32,
                                    .time_ns = now_ns + warp,
                                    .body = (const uint8_t *)values,
                                    .body_bytes = sizeof values,
                                    .lanes = UINT32_MAX,
                                    .shown = UINT32_MAX,
                                    .warp = warp,
                                    .block = {warp, 2 * warp, 0},
                                    .launch = number,
                                    .grid_id = number};
        check(archive_add(writer, &entry, 1, &problem));
    }
}

int main(int count, char **words) {
    struct process process;
    check(count == 4 || problem_set(&problem, "expected HOST_RING ARCHIVE LAUNCHES"));
    check(process_open(&process, words[1], &problem));
    struct ring *gpu = make_gpu_ring(process.rings[0]);
    struct archive_writer *writer = archive_create(words[2], NULL, &problem);
    check(writer != NULL && process_add(&process, gpu));
    check(archive_save_tables(writer, process.rings[0], RING_EVERYTHING, &problem));
    const uint64_t launches = strtoull(words[3], NULL, 10);
    for (uint64_t number = 1; number <= launches; number++) {
        add_launch(writer, gpu, number);
        if (number % (JOURNAL_SLOTS / 2) == 0 || number == launches)
            check(archive_save_tables(writer, gpu, RING_EVERYTHING, &problem));
    }
    check(archive_close(writer, true, &problem));
    process_close(&process);
    return 0;
}
