/* A ring's file with sites, entries, marks and launches whose checksums hold, then scribbled on, and cut while open. */
#include "exercise.h"
#include "report/report.h"
#include "ring/reader.h"

#include <unistd.h>

#define SITES 6U
#define HEAP_BYTES 512U
#define DATA_UNITS (uint32_t)(RING_MIN_BYTES / DEVLOG_UNIT_BYTES)

struct maker {
    struct dice dice;
    struct ring *ring;
    const struct site *sites[SITES]; /* One of each kind. Any may be NULL. */
    uint8_t data[RING_MIN_BYTES + DEVLOG_MAX_ENTRY_BYTES];
    uint8_t heap[HEAP_BYTES];
    uint32_t position, count, kept_position;
};

static uint32_t mix_quad(uint32_t check, const void *quad) {
    uint32_t words[4];
    memcpy(words, quad, sizeof words);
    return devlog_mix(devlog_mix(check ^ devlog_mix(words[0], 0), words[1]) ^ devlog_mix(words[2], 0), words[3]);
}

/* Returns its size in units. */
static uint32_t put_entry(struct maker *maker, const struct site *site, uint32_t position, uint8_t *to) {
    static uint32_t body[DEVLOG_MAX_ENTRY_BYTES / 4];
    struct dice *dice = &maker->dice;
    struct dice values = {.seed = dice_bits(dice, 1)};
    const struct entry entry =
        sample_any_entry(maker->ring, site, site->kind == DEVLOG_SITE_PROGRESS ? dice : &values, body);
    struct devlog_entry header = {0,
                                  (position & ~DEVLOG_SITE_MASK) | site->number,
                                  maker->count,
                                  entry.lanes,
                                  (uint32_t)entry.time_ns,
                                  entry.node | DEVLOG_ENTRY_WIDE,
                                  dice_below(dice, 4),
                                  dice_below(dice, 4)};
    struct devlog_entry_extension extension = {0, entry.graph, dice_below(dice, 256),
                                               dice_below(dice, 4) * 0x40000001U};
    uint32_t sum = 0;
    for (uint32_t rank = 0; rank < entry.count; ++rank) {
        uint32_t check = devlog_lane_seed(rank);
        for (uint32_t word = 0; word < entry.body_bytes / 4 / entry.count; ++word)
            check = devlog_mix(check, body[entry_word_offset(site->word_count, entry.count, rank, word) / 4]);
        sum += check;
    }
    sum = mix_quad(mix_quad(sum, &extension), (char *)&header + offsetof(struct devlog_entry, time_low));
    header.check = devlog_mix(sum ^ devlog_mix(devlog_mix(entry.lanes, site->number), position), header.count);
    memcpy(to, &header, sizeof header);
    memcpy(to + sizeof header, &extension, sizeof extension);
    memcpy(to + sizeof header + sizeof extension, body, entry.body_bytes);
    maker->count += (uint32_t)entry.count;
    return (uint32_t)(sizeof header + sizeof extension + entry.body_bytes + DEVLOG_UNIT_BYTES - 1) / DEVLOG_UNIT_BYTES;
}

static void put_mark(struct maker *maker, const struct site *site) {
    struct dice *dice = &maker->dice;
    struct devlog_warp *warp = (void *)ring_table(maker->ring, maker->ring->geometry.warps_offset);
    warp += dice_below(dice, maker->ring->geometry.warp_slots);
    warp->block_x = dice_below(dice, 4);
    warp->grid_id = dice_below(dice, 4);
    const uint32_t level = dice_below(dice, DEVLOG_MARK_LEVELS);
    struct devlog_mark *mark = &warp->marks[level];
    exercise_scribble(dice, mark, sizeof *mark);
    uint32_t check = devlog_fold(devlog_fold(devlog_fold(warp->block_x, warp->block_yz), warp->grid_id), warp->index);
    for (size_t i = 0; i < DEVLOG_MARK_WORDS; ++i)
        check = devlog_fold(check, mark->words[i]);
    check = devlog_fold(devlog_fold(devlog_fold(check, site->number), mark->time), level);
    mark->place = (check & ~DEVLOG_SITE_MASK) | site->number;
    memset(mark->inside, (int)devlog_mark_tag(site->number), dice_below(dice, sizeof mark->inside + 1));
}

/* It points into the heap, where a graph of four nodes begins at 8. */
static void put_launch(struct maker *maker) {
    struct dice *dice = &maker->dice;
    struct ring_header *header = maker->ring->header;
    struct ring_launch *slots = (void *)ring_table(maker->ring, maker->ring->geometry.journal_offset);
    const uint64_t number = ++header->state.launch_count;
    const uint32_t track = dice_below(dice, 3);
    const struct ring_launch launch = {.number = number,
                                       .previous = header->tracks[track].newest,
                                       .queued_ns = SAMPLE_TIME_NS,
                                       .kernel = {.name = dice_below(dice, 64) * 8},
                                       .track = track,
                                       .flags = dice_below(dice, 32),
                                       .detail = 8,
                                       .replay = 1};
    slots[number % maker->ring->geometry.journal_slots] = launch;
    header->tracks[track].newest = number;
    if ((launch.flags & RING_LAUNCH_REFUSED) != 0)
        header->refusals[header->state.refusal_count++ % RING_REFUSALS] = (struct ring_refusal){launch, 1};
}

static void scribble(struct maker *maker) {
    struct ring_header *header = maker->ring->header;
    const struct ring_geometry *shape = &maker->ring->geometry;
    const struct {
        void *bytes;
        size_t size;
    } places[] = {{header, offsetof(struct ring_header, identity.job)},
                  {&header->state, offsetof(struct ring_state, reserved)},
                  {&header->state, offsetof(struct ring_state, alive_ns)},
                  {header->clock, sizeof *header->clock * 2},
                  {header->tracks, sizeof *header->tracks * 3},
                  {header->refusals, sizeof *header->refusals},
                  {ring_table(maker->ring, shape->sites_offset), 1024},
                  {ring_table(maker->ring, shape->branches_offset), shape->journal_offset - shape->branches_offset},
                  {ring_table(maker->ring, shape->journal_offset), shape->data_offset - shape->journal_offset},
                  {maker->data, sizeof maker->data},
                  {maker->heap, sizeof maker->heap}};
    const uint32_t which = dice_below(&maker->dice, sizeof places / sizeof *places);
    exercise_scribble(&maker->dice, places[which].bytes, places[which].size);
}

static void take_step(struct maker *maker) {
    struct dice *dice = &maker->dice;
    const struct ring_geometry *shape = &maker->ring->geometry;
    const uint32_t step = dice_below(dice, 16);
    const struct site *site = maker->sites[step < SITES ? step : dice_below(dice, SITES)];
    if (step < SITES && site != NULL && site->kind == DEVLOG_SITE_MARK) {
        put_mark(maker, site);
    } else if (step < SITES && site != NULL) {
        maker->position +=
            put_entry(maker, site, maker->position, maker->data + maker->position % DATA_UNITS * DEVLOG_UNIT_BYTES);
    } else if (step == 6 && site != NULL &&
               maker->kept_position * DEVLOG_UNIT_BYTES < RING_KEPT_BYTES - DEVLOG_MAX_ENTRY_BYTES) {
        uint8_t *kept = ring_table(maker->ring, shape->kept_offset + maker->kept_position * DEVLOG_UNIT_BYTES);
        maker->kept_position += put_entry(maker, site, maker->kept_position, kept);
    } else if (step == 7 && site != NULL) {
        exercise_scribble(dice, (void *)site_tallies(maker->ring, site), offsetof(struct devlog_site, key));
    } else if (step == 8) {
        maker->position += (uint32_t)dice_bits(dice, 2);
        maker->count += (uint32_t)dice_bits(dice, 4);
    } else if (step == 9) {
        put_launch(maker);
    } else {
        scribble(maker);
    }
}

static int make_file(struct maker *maker) {
    struct ring *ring = maker->ring = sample_ring((int32_t)dice_below(&maker->dice, 4) - 1);
    const struct ring_geometry *shape = &ring->geometry;
    for (uint32_t i = 0; i < SITES; ++i)
        maker->sites[i] =
            sample_any_site(ring, &(struct dice){.seed = dice_bits(&maker->dice, 1)}, DEVLOG_SITE_LOG + i, NULL);
    ring->header->state.heap_bytes = HEAP_BYTES;
    memcpy(maker->heap + 8, &(struct ring_graph){1, 4}, sizeof(struct ring_graph));
    for (uint32_t i = 0; i < 4; ++i) {
        const struct ring_node node = {.graph = 1, .number = i + 1, .branch = i % 2, .previous = i < 2 ? 0 : i - 1};
        memcpy(maker->heap + 16 + i * sizeof node, &node, sizeof node);
    }
    while (maker->dice.size > 0)
        take_step(maker);
    const int fd = exercise_file(ring->header, shape->data_offset);
    REQUIRE(write(fd, maker->data, sizeof maker->data) > 0 && write(fd, maker->heap, sizeof maker->heap) > 0);
    ring_close(ring);
    return fd;
}

static void read_entries(struct ring *ring) {
    struct reader *reader = reader_open(ring);
    REQUIRE(reader != NULL);
    for (int finished = 0; finished < 2; ++finished) {
        for (const struct entry *entry; (entry = reader_peek(reader)) != NULL; reader_advance(reader))
            exercise_entry(entry);
        reader_finish(reader);
    }
    reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static struct maker maker;
    static struct buffer text;
    maker = (struct maker){.dice = {.bytes = bytes, .size = size}};
    const uint64_t cut = dice_bits(&maker.dice, 2) * 16;
    struct problem problem;
    struct ring *ring = ring_open(make_file(&maker), "fuzz.ring", &problem);
    /* A reader's time goes with the size that a ring claims, which is no fault, but would stall the search. */
    if (ring == NULL || ring->geometry.data_bytes != RING_MIN_BYTES) {
        ring_close(ring);
        return 0;
    }
    REQUIRE(cut == 0 || ftruncate(ring->fd, (off_t)cut) == 0);
    struct process process;
    process_init(&process, "fuzz.ring");
    REQUIRE(process_add(&process, ring));
    process.alive = size % 2 == 0;
    read_entries(ring);
    exercise_tables(ring);
    ring_refresh(ring, RING_EVERYTHING);

    struct report *report = report_open();
    report_add_process(&text, &process);
    report_read(report, &process);
    report_add_json(&text, report, SAMPLE_TIME_NS);
    report_add_snapshot(&text, report, SAMPLE_TIME_NS, (unsigned)size % 200, (unsigned)size % 51);
    exercise_text(&text);
    report_close(report);
    process_close(&process);
    return 0;
}
