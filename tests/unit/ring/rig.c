/* A ring with its control block, and an audit of what a reader gives. */
#include "rig.h"

#include "base/clock.h"
#include "render/message.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SHAPES (SHAPE_COUNT + 1U)

static void *must(void *pointer) {
    if (pointer == NULL)
        abort();
    return pointer;
}

struct rig *rig_open(enum devlog_when_full when_full) {
    struct rig *rig = must(malloc(sizeof *rig));
    *rig = (struct rig){.folder = "/tmp/devlog-rig-XXXXXX", .control = must(calloc(1, sizeof *rig->control))};
    rig->folder_fd = open(must(mkdtemp(rig->folder)), O_RDONLY | O_CLOEXEC);
    warp_clock_ns = (uint64_t)clock_wall_ns();
    const struct store_plan plan = {.identity = {.pid = 1, .ring_start_ns = (int64_t)warp_clock_ns},
                                    .data_bytes = RING_MIN_BYTES,
                                    .warp_slots = RIG_WARP_SLOTS};
    struct problem problem;
    if (!store_create(&rig->store, &plan, rig->folder_fd, "test.ring", &problem))
        abort();
    store_describe(&rig->store, (uintptr_t)rig->store.ring->header, rig->control);
    rig->control->level = 0;
    rig->control->depths = (uintptr_t)rig->depths;
    rig->log = &rig->control->channels[DEVLOG_CHANNEL_LOG];
    rig->log->when_full = when_full;
    return rig;
}

void rig_close(struct rig *rig) {
    store_discard(&rig->store, rig->folder_fd);
    close(rig->folder_fd);
    rmdir(rig->folder);
    free(rig->overflow);
    free(rig->control);
    free(rig);
}

struct ring *rig_open_file(struct rig *rig) {
    struct problem problem;
    return must(ring_open(dup(own_file_fd(&rig->store.file)), "test.ring", &problem));
}

void rig_fill_sites(struct rig *rig) {
    uint32_t used = 1;
    while (rig->control->site_owners[used] != 0)
        used += (uint32_t)rig->control->site_owners[used] & DEVLOG_SITE_MASK;
    rig->control->site_owners[used] = UINT64_C(1) << 40 | (DEVLOG_SITE_MASK - used);
}

void rig_serve_overflow(void *user) {
    struct rig *rig = user;
    if (rig->overflow != NULL || rig->store.ring->header->words.overflow_wanted == 0)
        return;
    if (!store_open_overflow(&rig->store))
        abort();
    rig->overflow = must(calloc(1, sizeof *rig->overflow));
    rig->control->overflow = (uintptr_t)rig->overflow;
    rig->store.ring->header->words.overflow_answer = (uintptr_t)ring_overflow(rig->store.ring);
}

struct warp rig_warp(const struct rig *rig, uint32_t lanes) {
    return (struct warp){.control = rig->control, .lanes = lanes, .block_size = {1024, 1, 1}};
}

uint32_t rig_log(struct rig *rig, const struct warp *warp, unsigned shape) {
    static uint32_t firings;
    struct firing firing = {shape, (++firings * SHAPES + shape) * 32};
    rig->logged += (uint64_t)__builtin_popcount(warp->lanes);
    warp_run(warp, log_firing, &firing);
    return firing.first_id;
}

static void audit_record(struct audit *audit, const struct devlog_record *record) {
    static struct values values;
    record_values(record, &values);
    const uint32_t id = (uint32_t)values.of[0].bits[0];
    char expected[256];
    expected_message(id / 32 % SHAPES, id, expected, sizeof expected);
    struct buffer message = {0};
    message_add(&message, record);
    if (strcmp(buffer_text(&message), expected) != 0 || record->lane != id % 32 ||
        record_seq(record) != audit->shown + audit->lost) {
        printf("record %u is \"%s\", and should be \"%s\"\n", id, buffer_text(&message), expected);
        ++audit->wrong;
    }
    buffer_free(&message);
    audit->found += id - audit->sought_id < 32;
    audit->last_id = id;
    ++audit->shown;
}

void audit_read(struct audit *audit, struct reader *reader) {
    for (const struct entry *entry; (entry = reader_peek(reader)) != NULL; reader_advance(reader)) {
        if (entry->site == NULL) {
            audit->wrong += entry->seq != audit->shown + audit->lost;
            audit->lost += entry->count;
            continue;
        }
        for (struct devlog_record record = records_of(entry); record_next(&record);)
            audit_record(audit, &record);
    }
}

struct audit audit_dump(struct ring *ring, uint32_t sought_id) {
    struct audit audit = {.sought_id = sought_id};
    struct reader *reader = must(reader_open(ring));
    reader_finish(reader);
    audit_read(&audit, reader);
    reader_close(reader);
    return audit;
}
