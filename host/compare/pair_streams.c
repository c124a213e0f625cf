/* Decides which ring of one run is which of the other: by rank, and then by GPU. */
#include "compare/diff_state.h"

#include <errno.h>

static bool is_active(const struct stream *stream) {
    return stream->next_seq > 0 || stream->first_gap != NO_GAP;
}

static bool process_is_active(const struct run *run, size_t process) {
    for (size_t i = 0; i < run_stream_count(run); i++)
        if (run_stream(run, i)->process == process && is_active(run_stream(run, i)))
            return true;
    return false;
}

/* How many processes of the same rank have logged, and were started earlier. */
static uint64_t process_place(const struct run *run, const struct stream *stream) {
    const struct ring_identity *own = &stream->ring->identity;
    uint64_t place = 0;
    for (size_t i = 0; i < run->merge->count; i++) {
        const struct ring_identity *other = source_identity(run->merge->sources[i]);
        if (i == stream->process || other == NULL || other->rank != own->rank || !process_is_active(run, i))
            continue;
        int order = strcmp(other->host, own->host);
        order = order != 0 ? order : ORDER(other->pid, own->pid);
        place += order < 0 || (order == 0 && other->process_start_ns < own->process_start_ns);
    }
    return place;
}

/* Two single processes are compared whatever their ranks. */
static uint64_t process_signature(const struct diff *diff, size_t side, const struct stream *stream) {
    if (diff->runs[SIDE_A].merge->count == 1 && diff->runs[SIDE_B].merge->count == 1)
        return 0;
    return (uint64_t)((uint32_t)stream->ring->identity.rank + 1) << 32 | process_place(&diff->runs[side], stream) << 16;
}

/* A ring, with the signature of its process. */
struct located {
    struct stream *stream;
    uint64_t process;
    size_t side;
};

/* Where both processes have as many contexts, they pair in order, so that a run on GPU 0 pairs with one on GPU 1.
 * Otherwise only contexts of the same GPU pair. */
static uint64_t ring_signature(const struct located *all, size_t count, const struct located *own) {
    const struct ring_identity *identity = &own->stream->ring->identity;
    if (identity->device < 0)
        return own->process;
    uint64_t contexts[SIDES] = {0}, earlier = 0, earlier_on_device = 0;
    for (size_t i = 0; i < count; i++) {
        const struct ring_identity *other = &all[i].stream->ring->identity;
        if (all[i].process != own->process || other->device < 0)
            continue;
        contexts[all[i].side]++;
        const bool older = other->device == identity->device && other->ring_start_ns < identity->ring_start_ns;
        earlier += all[i].side == own->side && (older || other->device < identity->device);
        earlier_on_device += all[i].side == own->side && older;
    }
    const uint64_t by_device = (uint64_t)identity->device << 8 | earlier_on_device;
    return own->process + 1 + (contexts[SIDE_A] == contexts[SIDE_B] ? earlier : by_device);
}

static void pair_group(const struct candidate_group *group, void *user) {
    struct diff *diff = user;
    for (size_t i = 0; i < group->count[SIDE_A] || i < group->count[SIDE_B]; i++) {
        struct stream_pair pair = {0};
        for (size_t side = 0; side < SIDES; side++) {
            if (i >= group->count[side])
                continue;
            struct stream *stream = pair.of[side] = run_stream(&diff->runs[side], group->of[side][i].index);
            stream->pair = (uint32_t)ITEM_COUNT(struct stream_pair, diff->streams);
            pair.by_grid |= stream->chosen && (stream->unnumbered || stream->resumed) && !stream_is_host(stream);
        }
        buffer_add(&diff->streams, &pair, sizeof pair);
    }
}

void diff_pair_streams(struct diff *diff) {
    struct buffer rings = {0}, candidates = {0};
    for (size_t side = 0; side < SIDES; side++) {
        const struct run *run = &diff->runs[side];
        for (size_t i = 0; i < run_stream_count(run); i++) {
            struct stream *stream = run_stream(run, i);
            if (process_is_active(run, stream->process))
                buffer_add(&rings, &(struct located){stream, process_signature(diff, side, stream), side},
                           sizeof(struct located));
        }
    }
    const struct located *all = ITEMS(struct located, rings);
    const size_t count = ITEM_COUNT(struct located, rings);
    for (size_t i = 0; i < count; i++)
        groups_add(&candidates, ring_signature(all, count, &all[i]), all[i].side,
                   (size_t)(all[i].stream - run_stream(&diff->runs[all[i].side], 0)));
    groups_visit(&candidates, pair_group, diff);
    if (rings.failed || candidates.failed || diff->streams.failed)
        scratch_fail(diff->options.scratch, ENOMEM);
    buffer_free(&rings);
    buffer_free(&candidates);
}
