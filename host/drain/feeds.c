/* Moves records from the rings to the outputs. */
#include "drain/feeds.h"

#include "base/clock.h"
#include "context/calibrate.h"
#include "journal/launches.h"
#include "ring/reader.h"

#include <stdlib.h>

/* A GPU that is shared can leave a context's writers halfway through an entry for seconds. If they die instead, the
 * context is marked dead, and the wait ends. */
#define GPU_HOLE_TIMEOUT_NS (10 * NS_PER_S)
#define MAX_FEEDS 256U

/* The drain thread's side of a context. It outlives the thread, so that a second start goes on where the first ended.
 */
struct feed {
    struct context *context;
    struct reader *reader;
    bool finishing;       /* The context is dead, and its ring is being read to the end. */
    uint64_t released;    /* Writers may use again all that is before this position. */
    uint64_t flush_to;    /* The position that the present flush must reach. */
    uint64_t unconfirmed; /* How many of the latest records an output may yet drop. */
    struct drift drift;
    int64_t empty_ns; /* When the last turn began, if it found nothing, and otherwise 0. */

    /* These describe the ring's share of the present batch. */
    uint64_t delivered;
    uint64_t lost;
    int64_t first_ns;
    int64_t last_ns;
};

static struct {
    size_t count;
    struct feed *of[MAX_FEEDS];
    struct reader *readers[MAX_FEEDS]; /* The reader of each of those. */
    struct batch *batch;
    size_t batch_bytes; /* A quarter of the ring that was last read. */
    atomic_uint heartbeat;
} feeds;

bool feeds_prepare(void) {
    feeds.batch = feeds.batch != NULL ? feeds.batch : malloc(sizeof *feeds.batch);
    feeds.count = 0;
    feeds_beat(NULL); /* An earlier standstill is over. */
    return feeds.batch != NULL;
}

void feeds_close(void) {
    feeds.count = 0;
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        if (context->feed != NULL)
            reader_close(context->feed->reader);
        free(context->feed);
        context->feed = NULL;
        context->drained = true;
    }
}

unsigned feeds_heartbeat(void) {
    return feeds.heartbeat;
}

static struct feed *feed_of(struct context *context) {
    struct feed *feed = context->feed != NULL ? context->feed : calloc(1, sizeof *feed);
    context->feed = feed;
    if (feed != NULL && feed->reader == NULL) {
        feed->context = context;
        feed->reader = reader_open(context->store.ring);
        feed->released = context->store.ring->geometry.first_position;
        if (feed->reader != NULL && context->ordinal >= 0)
            reader_set_timeout(feed->reader, GPU_HOLE_TIMEOUT_NS);
    }
    return feed != NULL && feed->reader != NULL ? feed : NULL;
}

static void find_feeds(void) {
    feeds.count = 0;
    for (struct context *context = context_first(); context != NULL && feeds.count < MAX_FEEDS;
         context = context->next) {
        struct feed *feed = context->drained ? NULL : feed_of(context);
        if (feed == NULL)
            continue;
        if (context_is_over(context) && !feed->finishing) {
            reader_finish(feed->reader);
            feed->finishing = true;
        }
        feeds.readers[feeds.count] = feed->reader;
        feeds.of[feeds.count++] = feed;
    }
}

void feeds_beat(void *unused) {
    (void)unused;
    const uint64_t heartbeat = atomic_fetch_add(&feeds.heartbeat, 2) + 2U;
    for (size_t i = 0; i < feeds.count; ++i) {
        const struct ring *ring = feeds.of[i]->context->store.ring;
        const uint32_t limit = (uint32_t)(feeds.of[i]->released + ring->geometry.data_bytes / DEVLOG_UNIT_BYTES);
        /* ORDER(free), paired with ORDER(reuse): a writer that sees this limit can't disturb the copy we made. */
        __atomic_store_n(&ring->header->words.drain, heartbeat << 32 | limit, __ATOMIC_RELEASE);
    }
}

/* Takes up to a quarter of a ring, so that its writers can go on while the batch is delivered. */
static void gather(const struct outputs *outputs, struct batch *batch) {
    batch_clear(batch);
    const size_t most_bytes = outputs_batch_bytes(outputs);
    size_t which = 0;
    for (const struct entry *entry;
         !batch_full(batch) && (entry = readers_peek(feeds.readers, feeds.count, &which)) != NULL;) {
        struct feed *feed = feeds.of[which];
        batch_add(batch, entry);
        if (entry->site == NULL) {
            feed->lost += entry->count;
            batch->entries[batch->count - 1].exact =
                !feed->finishing || STATE_LOAD(context_state(feed->context)->error) == 0;
        } else {
            feed->first_ns = feed->delivered == 0 ? entry->time_ns : feed->first_ns;
            feed->last_ns = entry->time_ns;
            feed->delivered += entry->count;
        }
        feeds.batch_bytes = entry->ring->geometry.data_bytes / 4;
        reader_advance(feed->reader);
        const size_t bytes = batch->used_bytes + batch->count * sizeof(struct devlog_entry);
        if (bytes >= feeds.batch_bytes || bytes >= most_bytes)
            break;
    }
}

/* Corrects the drift of the GPU's clock by when its records were seen, in the ring and in this batch. */
static void follow_clock(struct feed *feed, struct batch *batch, int64_t seen_ns) {
    const int64_t correction_ns =
        calibrate_follow(feed->context, &feed->drift, feed->first_ns, feed->last_ns, feed->empty_ns, seen_ns);
    for (size_t i = 0; correction_ns != 0 && i < batch->count; ++i)
        batch->entries[i].time_ns += batch->entries[i].ring == feed->context->store.ring ? correction_ns : 0;
}

static void note_in_ring(struct feed *feed, int64_t wall_ns) {
    struct ring_state *state = context_state(feed->context);
    const bool finished = feed->context->launches != NULL && launches_note_finished(feed->context, wall_ns);
    if (finished || feed->delivered != 0 || feed->lost != 0)
        __atomic_store_n(&state->moved_ns, wall_ns, __ATOMIC_RELAXED);
    __atomic_store_n(&state->alive_ns, wall_ns, __ATOMIC_RELAXED);
    __atomic_store_n(&state->delivered, state->delivered + feed->delivered, __ATOMIC_RELAXED);
    __atomic_store_n(&state->lost, state->lost + feed->lost, __ATOMIC_RELAXED);
    feed->unconfirmed += feed->delivered;
    feed->delivered = feed->lost = 0;
}

/* Charges the records that no output took to the rings that they came from. */
static void count_undelivered(struct outputs *outputs) {
    uint64_t dropped = outputs_take_dropped(outputs);
    for (size_t i = 0; i < feeds.count && dropped != 0; ++i) {
        struct feed *feed = feeds.of[i];
        const uint64_t share = dropped < feed->unconfirmed ? dropped : feed->unconfirmed;
        __atomic_fetch_add(&context_state(feed->context)->undelivered, share, __ATOMIC_RELAXED);
        feed->unconfirmed -= share;
        dropped -= share;
    }
}

void feeds_save(struct outputs *outputs, enum ring_part part) {
    outputs_save(outputs, part);
    count_undelivered(outputs);
}

bool feeds_turn(struct outputs *outputs) {
    find_feeds();
    struct batch *batch = feeds.batch;
    const int64_t before_ns = clock_wall_ns();
    gather(outputs, batch);
    const int64_t wall_ns = clock_wall_ns();
    for (size_t i = 0; i < feeds.count; ++i) {
        struct feed *feed = feeds.of[i];
        if (feed->delivered != 0 && feed->context->ordinal >= 0)
            follow_clock(feed, batch, wall_ns);
        feed->empty_ns = batch->count == 0 ? before_ns : 0;
    }
    if (batch->count > 0)
        outputs_write(outputs, batch);

    /* Space is given back only once the archive has its records, so that after a kill the two hold them all. */
    const bool out = outputs_tend(outputs, clock_steady_ns(), feeds.batch_bytes);
    for (size_t i = 0; i < feeds.count; ++i)
        note_in_ring(feeds.of[i], wall_ns);
    count_undelivered(outputs);
    bool moved = batch->count > 0;
    for (size_t i = 0; i < feeds.count; ++i) {
        struct feed *feed = feeds.of[i];
        /* A record that is longer than the ring moves on for some turns before it is in a batch. */
        moved |= out && feed->unconfirmed == 0 && feed->released != reader_done_with(feed->reader);
        feed->unconfirmed = out ? 0 : feed->unconfirmed;
        feed->released = out ? reader_done_with(feed->reader) : feed->released;
        if (feed->finishing && reader_peek(feed->reader) == NULL) {
            feeds_save(outputs, RING_EVERYTHING);
            feed->context->drained = true;
        }
    }
    feeds_beat(NULL);
    return moved;
}

uint64_t feeds_events(void) {
    uint64_t events = 0;
    for (size_t i = 0; i < feeds.count; ++i) {
        const struct ring_state *state = context_state(feeds.of[i]->context);
        events += __atomic_load_n(&state->launch_count, __ATOMIC_RELAXED) + state->delivered + state->lost;
    }
    return events;
}

bool feeds_are_busy(void) {
    for (size_t i = 0; i < feeds.count; ++i) {
        const struct feed *feed = feeds.of[i];
        if (feed->unconfirmed != 0 || feed->finishing ||
            (feed->context->launches != NULL && launches_in_flight(feed->context)))
            return true;
    }
    return false;
}

void feeds_flush(struct outputs *outputs, enum ring_part part) {
    find_feeds();
    for (size_t i = 0; i < feeds.count; ++i) {
        struct feed *feed = feeds.of[i];
        const uint64_t ticket = atomic_exchange(&feed->context->ticket_read, 0);
        feed->flush_to = ticket != 0 ? reader_note_ticket(feed->reader, ticket) : reader_survey(feed->reader);
    }
    /* A dead ring is read to its end. One more turn after that brings a loss at the end of a ring. */
    for (bool behind = true; behind;) {
        behind = false;
        for (size_t i = 0; i < feeds.count; ++i)
            behind |= feeds.of[i]->finishing || reader_position(feeds.readers[i]) < feeds.of[i]->flush_to;
        if (!feeds_turn(outputs) && behind)
            clock_sleep_ns(50 * NS_PER_US);
    }
    for (size_t i = 0; i < feeds.count; ++i)
        feeds.of[i]->context->may_hide_loss = reader_may_hide_loss(feeds.readers[i]);
    feeds_save(outputs, part);
}
