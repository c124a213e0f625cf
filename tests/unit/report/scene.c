/* A made-up process with one GPU, whose tables a test fills in before it reads the report. */
#include "scene.h"

#include "sample.h"

#include <stdlib.h>

#define WARP_SLOTS 256U

int64_t scene_time(int64_t ms) {
    return INT64_C(1700000000) * NS_PER_S + ms * NS_PER_MS;
}

static struct ring *add_ring(struct scene *scene, int32_t device) {
    struct ring *ring = sample_ring_with(device, SCENE_JOURNAL_SLOTS, WARP_SLOTS);
    ring->identity.ring_start_ns = scene_time(0);
    ring->header->state.alive_ns = scene_time(SCENE_END_MS);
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

const struct site *scene_site(struct scene *scene, enum devlog_site_kind kind, const char *function, uint32_t line,
                              const char *format) {
    const bool failure = kind == DEVLOG_SITE_ASSERT || kind == DEVLOG_SITE_EXPECT;
    struct statement statement = {
        .kind = kind, .written = failure ? "i < n, \"\", i" : "\"\", i", .format = format, .types = {TYPE(I32, 1)}};
    if (kind == DEVLOG_SITE_PROGRESS)
        statement = sample_bar_statement(format);
    statement.function = function;
    statement.line = line;
    const struct site *site = sample_site(scene->gpu, statement);
    assert_non_null(site);
    return site;
}

void scene_tally(struct scene *scene, const struct site *site, uint64_t tally, uint64_t total) {
    const uint64_t words[] = {tally, total};
    memcpy((void *)site_tallies(scene->gpu, site), words, sizeof words);
}

void scene_feed(struct scene *scene, const struct site *site, uint64_t launch, int64_t ms, const uint32_t *words) {
    struct entry entry = sample_entry(scene->gpu, site, 1U << 5, words);
    entry.seq = scene->seq++;
    entry.time_ns = scene_time(ms);
    entry.launch = entry.grid_id = launch;
    report_feed(scene->report, &entry);
}

void scene_gap(struct scene *scene, uint64_t count) {
    report_feed(scene->report, &(struct entry){.ring = scene->gpu, .seq = scene->seq, .count = count, .exact = true});
    scene->seq += count;
}

void scene_fail(struct scene *scene, const struct site *site, uint32_t launch, uint64_t count) {
    static const uint32_t values[] = {100, 101, 102, 103};
    struct entry entry = sample_entry(scene->gpu, site, 0xf, values);
    entry.time_ns = scene_time(4000);
    entry.grid_id = 9;
    const uint64_t offset = scene->gpu->geometry.kept_offset + (uint64_t)scene->kept_units * DEVLOG_UNIT_BYTES;
    scene->kept_units += sample_store_entry(&entry, scene->kept_units, launch, ring_table(scene->gpu, offset));
    scene_tally(scene, site, count, 0);
}

static void store_mark(struct scene *scene, const struct site *site, struct scene_warp warp, uint32_t level,
                       struct devlog_warp *slot) {
    struct entry entry = sample_entry(scene->gpu, site, 1, &warp.value);
    entry.time_ns = scene_time(warp.ms);
    entry.block[0] = warp.block;
    entry.grid_id = warp.grid;
    entry.warp = warp.index;
    sample_store_mark(&entry, level, warp.inside ? UINT32_MAX : 0, slot);
}

void scene_nest(struct scene *scene, const struct site *outer, uint32_t outer_value, const struct site *inner,
                struct scene_warp warp) {
    struct devlog_warp slot = {0};
    store_mark(scene, inner, warp, outer != NULL, &slot);
    warp.value = outer_value;
    if (outer != NULL)
        store_mark(scene, outer, warp, 0, &slot);
    assert_true(scene->next_slot < WARP_SLOTS);
    patch(scene, scene->gpu->geometry.warps_offset + scene->next_slot++ * sizeof slot, &slot, sizeof slot);
}

void scene_mark(struct scene *scene, const struct site *site, struct scene_warp warp) {
    scene_nest(scene, NULL, 0, site, warp);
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
