/* A made-up process with one GPU, whose tables a test fills in before it reads the report. */
#include "scene.h"

#include <devlog/level.h>

#include <stdlib.h>

#define WARP_SLOTS 256U
#define BRANCHES 4U

int64_t scene_time(int64_t ms) {
    return INT64_C(1700000000) * NS_PER_S + ms * NS_PER_MS;
}

static struct ring *add_ring(struct scene *scene, int32_t device) {
    struct ring_header header = {.format = RING_FORMAT, .layout = DEVLOG_LAYOUT};
    memcpy(header.magic, RING_MAGIC, sizeof header.magic);
    struct ring_geometry *shape = &header.geometry;
    *shape = (struct ring_geometry){.sites_offset = sizeof header,
                                    .data_bytes = RING_MIN_BYTES,
                                    .branch_count = BRANCHES,
                                    .journal_slots = SCENE_JOURNAL_SLOTS,
                                    .warp_slots = WARP_SLOTS};
    shape->kept_offset = shape->sites_offset + RING_SITE_BYTES;
    shape->branches_offset = shape->kept_offset + RING_KEPT_BYTES;
    shape->journal_offset = shape->branches_offset + BRANCHES * sizeof(uint32_t);
    shape->warps_offset = shape->journal_offset + SCENE_JOURNAL_SLOTS * sizeof(struct ring_launch);
    shape->data_offset = shape->warps_offset + WARP_SLOTS * sizeof(struct devlog_warp);
    shape->heap_offset = shape->data_offset + shape->data_bytes + DEVLOG_MAX_ENTRY_BYTES;
    header.identity = (struct ring_identity){
        .ring_start_ns = scene_time(0), .pid = 4121, .rank = -1, .device = device, .host = "node", .command = "./app"};
    header.state = (struct ring_state){.alive_ns = scene_time(SCENE_END_MS), .clock_points = 1};

    struct problem problem;
    struct ring *ring = ring_blank(&header, "the scene", &problem);
    assert_non_null(ring);
    assert_true(process_add(&scene->process, ring));
    return ring;
}

int scene_set_up(void **state) {
    struct scene *scene = calloc(1, sizeof *scene);
    if (scene == NULL)
        return -1;
    process_init(&scene->process, "the scene");
    scene->host = add_ring(scene, -1);
    scene->gpu = add_ring(scene, 0);
    scene->exit = &scene->host->header->state;
    scene->state = &scene->gpu->header->state;
    scene->next_site = 1;
    scene->report = report_open();
    report_include(scene->report, &scene->process);
    *state = scene;
    return 0;
}

int scene_tear_down(void **state) {
    struct scene *scene = *state;
    report_close(scene->report);
    process_close(&scene->process);
    buffer_free(&scene->output);
    free(scene);
    return 0;
}

void scene_exit(struct scene *scene, int status) {
    scene->exit->exited = 1;
    scene->exit->exit_status = status;
    scene->exit->ending = RING_SETTLED;
    if (scene->state->error == 0)
        scene->state->ending = RING_SETTLED;
}

void scene_fault(struct scene *scene, uint32_t code) {
    scene->state->error = code;
    scene->state->error_ns = scene_time(5000);
}

static void patch(struct scene *scene, uint64_t offset, const void *bytes, size_t size) {
    assert_true(ring_patch(scene->gpu, offset, bytes, size));
}

uint32_t scene_heap(struct scene *scene, const void *bytes, size_t size) {
    const size_t offset = ring_heap_bytes(scene->gpu) / 8 * 8 + 8;
    patch(scene, scene->gpu->geometry.heap_offset + offset, bytes, size);
    return (uint32_t)offset;
}

struct ring_launch *scene_launch(struct scene *scene, const char *name, uint32_t track) {
    const uint64_t number = ++scene->state->launch_count;
    struct ring_launch *slots = (void *)ring_table(scene->gpu, scene->gpu->geometry.journal_offset);
    slots[number % SCENE_JOURNAL_SLOTS] =
        (struct ring_launch){.number = number,
                             .previous = scene->gpu->header->tracks[track].newest,
                             .stream = 7 + track,
                             .queued_ns = scene_time(1000),
                             .kernel = {scene_heap(scene, name, strlen(name) + 1), {1024, 1, 1}, {256, 1, 1}, 0},
                             .track = track};
    scene->gpu->header->tracks[track].newest = number;
    return &slots[number % SCENE_JOURNAL_SLOTS];
}

void scene_finish(struct scene *scene, struct ring_launch *launch, int64_t ms) {
    launch->finished_ns = scene_time(ms);
    scene->gpu->header->tracks[launch->track].finished = launch->number;
}

static uint64_t key_add(uint64_t key, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; ++i)
        key = devlog_key_add(key, (uint8_t)bytes[i]);
    return key;
}

static uint64_t site_offset(const struct scene *scene, uint32_t number) {
    return scene->gpu->geometry.sites_offset + (uint64_t)number * DEVLOG_SITE_GRANULE_BYTES;
}

const struct site *scene_site(struct scene *scene, enum devlog_site_kind kind, const char *function, uint32_t line,
                              const char *format) {
    enum { ONE = 1U << DEVLOG_TYPE_SHIFT };
    static const char one_int[] = {ONE | DEVLOG_SCALAR_I32, 0};
    static const char bar[] = {ONE | DEVLOG_SCALAR_U64, ONE | DEVLOG_SCALAR_U64, ONE | DEVLOG_SCALAR_U32, 0};
    const char *types = kind == DEVLOG_SITE_PROGRESS ? bar : one_int;
    const bool failure = kind == DEVLOG_SITE_ASSERT || kind == DEVLOG_SITE_EXPECT;
    const char *written = failure ? "i < n, \"\", i" : types == bar ? "label, done, total, round" : "\"\", i";
    struct buffer text = {0};
    buffer_printf(&text, "%s%s%csrc/scatter.cu%c%s%c%s%c", types, function, 0, 0, written, 0, format, 0);

    struct devlog_site site = {.line = line,
                               .traits = (uint32_t)kind | DEVLOG_LEVEL_INFO << 8 | (uint32_t)strlen(types) << 16};
    const size_t function_size = strlen(function) + 1;
    const size_t file = strlen(types) + function_size;
    uint64_t key = key_add(DEVLOG_KEY_SEED, function, function_size) << 16 | function_size;
    key = key_add(key_add(key, text.bytes + file, text.size - file), types, strlen(types));
    const uint32_t granules = (uint32_t)(sizeof site + text.size - 1) / DEVLOG_SITE_GRANULE_BYTES + 1;
    site.key = (devlog_key_add(devlog_key_add(key, line), site.traits) & ~(uint64_t)DEVLOG_SITE_MASK) | granules;

    const uint32_t number = scene->next_site;
    scene->next_site += granules;
    patch(scene, site_offset(scene, number), &site, sizeof site);
    patch(scene, site_offset(scene, number) + sizeof site, text.bytes, text.size);
    buffer_free(&text);
    assert_non_null(site_get(scene->gpu, number));
    return site_get(scene->gpu, number);
}

void scene_tally(struct scene *scene, const struct site *site, uint64_t tally, uint64_t total) {
    const uint64_t words[] = {tally, total};
    patch(scene, site_offset(scene, site->number), words, sizeof words);
}

void scene_feed(struct scene *scene, const struct site *site, uint64_t launch, int64_t ms, const uint32_t *words) {
    report_feed(scene->report, &(struct entry){.ring = scene->gpu,
                                               .site = site,
                                               .seq = scene->seq++,
                                               .count = 1,
                                               .time_ns = scene_time(ms),
                                               .body = (const uint8_t *)words,
                                               .body_bytes = site->word_count * 4,
                                               .lanes = 1U << 5,
                                               .shown = 1U << 5,
                                               .block = {77},
                                               .launch = launch,
                                               .grid_id = launch});
}

void scene_gap(struct scene *scene, uint64_t count) {
    report_feed(scene->report, &(struct entry){.ring = scene->gpu, .seq = scene->seq, .count = count, .exact = true});
    scene->seq += count;
}

static uint32_t mix_quad(uint32_t check, uint32_t x, uint32_t y, uint32_t z, uint32_t w) {
    return devlog_mix(devlog_mix(check ^ devlog_mix(x, 0), y) ^ devlog_mix(z, 0), w);
}

void scene_fail(struct scene *scene, const struct site *site, uint32_t launch, uint64_t count) {
    const uint64_t time = (uint64_t)scene_time(4000);
    const uint32_t high = (uint32_t)(time >> 32) % (1U << DEVLOG_ENTRY_WARP_SHIFT) | DEVLOG_ENTRY_WIDE;
    struct {
        struct devlog_entry header;
        struct devlog_entry_extension extension;
        uint32_t values[4];
    } kept = {{0, site->number, 0, 0xf, (uint32_t)time, high, 77, 9}, {0, 0, launch, 0}, {100, 101, 102, 103}};
    uint32_t check = 0;
    for (uint32_t rank = 0; rank < 4; ++rank)
        check += devlog_mix(devlog_lane_seed(rank), kept.values[rank]);
    check = mix_quad(mix_quad(check, 0, 0, launch, 0), (uint32_t)time, high, 77, 9);
    kept.header.check = devlog_mix(check ^ devlog_mix(devlog_mix(0xf, site->number), scene->kept_units), 0);
    patch(scene, scene->gpu->geometry.kept_offset + (uint64_t)scene->kept_units * DEVLOG_UNIT_BYTES, &kept,
          sizeof kept);
    scene->kept_units += sizeof kept / DEVLOG_UNIT_BYTES;
    scene_tally(scene, site, count, 0);
}

void scene_mark(struct scene *scene, const struct site *site, struct scene_warp warp) {
    struct devlog_warp slot = {.block_x = warp.block, .grid_id = warp.grid, .index = warp.index};
    struct devlog_mark *mark = slot.marks;
    mark->time = (uint32_t)(scene_time(warp.ms) >> DEVLOG_MARK_TIME_SHIFT);
    mark->words[0] = warp.value;
    uint32_t check = devlog_fold(devlog_fold(devlog_fold(warp.block, 0), warp.grid), warp.index);
    for (size_t i = 0; i < DEVLOG_MARK_WORDS; ++i)
        check = devlog_fold(check, mark->words[i]);
    check = devlog_fold(devlog_fold(devlog_fold(check, site->number), mark->time), 0);
    mark->place = (check & ~DEVLOG_SITE_MASK) | site->number;
    memset(mark->inside, warp.inside ? (int)devlog_mark_tag(site->number) : 0, sizeof mark->inside);
    assert_true(scene->next_slot < WARP_SLOTS);
    patch(scene, scene->gpu->geometry.warps_offset + scene->next_slot++ * sizeof slot, &slot, sizeof slot);
}

static const char *finish(struct scene *scene) {
    assert_false(scene->output.failed);
    return buffer_text(&scene->output);
}

const char *scene_text(struct scene *scene) {
    scene->output.size = 0;
    report_add_text(&scene->output, scene->report, scene_time(SCENE_END_MS));
    return finish(scene);
}

const char *scene_json(struct scene *scene) {
    scene->output.size = 0;
    report_add_json(&scene->output, scene->report, scene_time(SCENE_END_MS));
    return finish(scene);
}

const char *scene_snapshot(struct scene *scene, int64_t ms, unsigned width, unsigned height) {
    scene->output.size = 0;
    report_add_snapshot(&scene->output, scene->report, scene_time(ms), width, height);
    return finish(scene);
}

size_t count_lines(const char *text) {
    size_t count = 0;
    for (; *text != '\0'; ++text)
        count += *text == '\n';
    return count;
}

void check_text(const char *text, const char *part, bool wanted, const char *file, int line) {
    if ((strstr(text, part) != NULL) == wanted)
        return;
    print_error("%s:%d: %s \"%s\" in\n", file, line, wanted ? "expected" : "didn't expect", part);
    print_error("%s\n", text);
    fail();
}
