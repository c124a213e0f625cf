/* The maker's steps that fill a ring's journal, in the terms of either format. */
#include "maker_journal.h"

#include "base/clock.h"
#include "ring/memory_history.h"

int64_t any_time(struct dice *dice) {
    static const int64_t steps_ns[] = {NS_PER_US, 2 * NS_PER_MS, 300 * NS_PER_MS, 200 * NS_PER_S};
    const uint32_t choice = dice_below(dice, 256);
    return SAMPLE_TIME_NS - steps_ns[choice % 4] * (choice / 4);
}

static uint32_t any_name(struct dice *dice) {
    const uint32_t choice = dice_below(dice, 4);
    return choice == 3 ? 0 : (uint32_t)offsetof(struct heap, names) + choice * 40;
}

static uint32_t any_node(struct dice *dice) {
    return (uint32_t)(offsetof(struct heap, nodes) + dice_below(dice, NODES + 2) * sizeof(struct ring_node));
}

uint64_t any_tag(struct dice *dice, const struct entry *entry) {
    const uint32_t choice = dice_below(dice, 256);
    if (choice < 128)
        return choice % (choice < 64 ? 64 : 4);
    if (choice < 160)
        return ring_tag_checked(choice % 16, choice < 144 ? (uint32_t)entry->grid_id : 0);
    if (choice < 208)
        return ring_tag_in_graph(choice % 8, choice % 3, choice % 4) | (choice / 8 % 6) << RING_TAG_NODE_SHIFT;
    return (uint64_t)(RING_TAG_NODE | choice % 4) << 32 | any_node(dice);
}

struct ring_launch *launch_slot(const struct ring *ring, uint64_t number) {
    return (struct ring_launch *)(void *)ring_table(ring, ring->geometry.journal_offset) +
           number % ring->geometry.journal_slots;
}

struct ring_track *track_of(const struct maker *maker, uint32_t index) {
    return maker->streams != NULL ? &maker->streams->streams[index % RING_STREAMS].track
                                  : &maker->ring->header->tracks[index % RING_TRACKS];
}

void put_origins(struct maker *maker) {
    const uint32_t name = offsetof(struct heap, names), frame = offsetof(struct heap, frames);
    const uint32_t stack = offsetof(struct heap, stack);
    const uint64_t base = UINT64_C(0x7f0000000000), bytes = 4096;
    struct heap *heap = &maker->heap;
    heap->frames[0] = (struct ring_frame){name + 40, name + 80, 41, RING_NATIVE, name, 0x1234};
    heap->frames[1] = (struct ring_frame){name + 80, name, 212, RING_PYTHON, 0, 0};
    memcpy(heap->stack, (uint32_t[]){3, frame, frame + sizeof *heap->frames, frame}, sizeof heap->stack);
    heap->parameter_count = 3;
    memcpy(heap->parameters, (struct ring_parameter[]){{0, 8}, {8, 12}, {20, 4}}, sizeof heap->parameters);

    struct area_object *object = &maker->object;
    object->origin =
        (struct ring_origin){stack, stack, offsetof(struct heap, parameter_count), sizeof object->arguments, 5};
    memcpy(object->arguments, (uint64_t[]){base + 16, base + 2 * bytes, 7}, sizeof object->arguments);
    object->replay_origin = (struct ring_origin){.stack = stack, .bytes = sizeof object->graph_position, .clock = 7};
    object->graph_position = maker->object_position;
    object->nodes[0].origin = object->nodes[1].origin = offsetof(struct area_object, origin);

    maker->memory = memory_history_of(maker->ring).memory;
    if (maker->memory == NULL)
        return;
    maker->memory->used = ALLOCATIONS;
    maker->memory->host_count = 1;
    maker->memory->host[0] = (struct ring_range){base + 8 * bytes, base + 9 * bytes};
    /* The first is live, the second is freed, and the last has that one's address again. */
    for (uint32_t i = 0; i < ALLOCATIONS; ++i)
        maker->memory->allocations[i] = (struct ring_allocation){.born = 1 + i * i,
                                                                 .died = i == 1 ? 3 : 0,
                                                                 .base = base + (i < 3 ? i : 1) * 2 * bytes,
                                                                 .bytes = bytes,
                                                                 .freed_ns = SAMPLE_TIME_NS - NS_PER_S,
                                                                 .allocated_at = stack,
                                                                 .freed_at = stack,
                                                                 .kind = RING_MEMORY_DEVICE + i};
}

/* Says the same of a launch in the terms of format 2, and holds the unfinished launch whose slot it is about to take.
 */
static void convert_launch(struct maker *maker, struct ring_launch *launch) {
    if (launch->flags == RING_LAUNCH_CHAINED) {
        launch->flags = RING_LAUNCH_DEPENDENT;
    } else if (launch->flags == RING_LAUNCH_GRAPH) {
        launch->flags |= RING_LAUNCH_NUMBERED_GRAPH;
        launch->position = launch->detail != 0 ? maker->object_position : 0;
        launch->detail = 1;
    } else if (launch->flags == RING_LAUNCH_CAPTURED) {
        maker->streams->captured[launch->track] = (struct ring_captured){.launch = launch->number, launch->kernel};
    }
    /* Two launches in three have an origin. */
    if (launch->number % 3 != 0) {
        const bool is_graph = (launch->flags & RING_LAUNCH_GRAPH) != 0;
        launch->flags |= RING_LAUNCH_HAS_ORIGIN;
        launch->position = maker->object_position + (is_graph ? offsetof(struct area_object, replay_origin)
                                                              : offsetof(struct area_object, origin));
    }
    const struct ring_launch *old = launch_slot(maker->ring, launch->number);
    if (old->number > track_of(maker, old->track)->finished)
        maker->streams->held[ring_held_slot(old->number, launch->track)] = *old;
}

void put_launch(struct maker *maker) {
    static const uint32_t flags[] = {0,
                                     0,
                                     RING_LAUNCH_CHAINED,
                                     RING_LAUNCH_GRAPH,
                                     RING_LAUNCH_REFUSED,
                                     RING_LAUNCH_REFUSED,
                                     RING_LAUNCH_CAPTURED,
                                     RING_LAUNCH_UNTRACKED};
    struct dice *dice = maker->dice;
    struct ring_header *header = maker->ring->header;
    const uint32_t choice = dice_below(dice, 256), track = choice / 8 % 4, variant = choice / 32;
    struct ring_launch launch = {.number = ++header->state.launch_count,
                                 .previous = track_of(maker, track)->newest,
                                 .stream = track,
                                 .kernel = {any_name(dice), {4, 1 + variant % 2, 1}, {32, 1, 1}, variant / 2},
                                 .track = track,
                                 .flags = flags[choice % 8],
                                 .detail = variant < 6 ? offsetof(struct heap, graph) : 0,
                                 .replay = variant % 4};
    launch.queued_ns = any_time(dice);
    if (launch.flags == RING_LAUNCH_REFUSED)
        launch.detail = any_name(dice);
    else
        track_of(maker, track)->newest = launch.number;
    if (maker->streams != NULL)
        convert_launch(maker, &launch);
    if (choice % 8 == 5)
        header->refusals[header->state.refusal_count++ % RING_REFUSALS] = (struct ring_refusal){launch, 1 + variant};
    *launch_slot(maker->ring, launch.number) = launch;
}

void finish_launch(struct maker *maker) {
    struct ring_launch *launch = launch_slot(maker->ring, dice_below(maker->dice, 256));
    launch->finished_ns = any_time(maker->dice);
    if (maker->streams != NULL && launch->number % 2 == 1)
        maker->streams->streams[launch->track % RING_STREAMS].seen_finished = launch->number;
    else
        track_of(maker, launch->track)->finished = launch->number;
}

void finish_node(struct maker *maker) {
    uint32_t *branches = (void *)ring_table(maker->ring, maker->ring->geometry.branches_offset);
    const uint32_t choice = dice_below(maker->dice, 32);
    branches[choice % 4] = choice / 4 <= NODES ? choice / 4 : RING_BRANCH_RUNNING | any_node(maker->dice);
}
