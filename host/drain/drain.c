/* The drain thread. */
#include "drain/drain.h"

#include "base/clock.h"
#include "base/pool.h"
#include "context/calibrate.h"
#include "drain/outputs.h"
#include "journal/launches.h"
#include "ring/reader.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define SLEEP_NS (4600 * NS_PER_US)   /* Waking is most of the cost of idling, and a record should wait under 5 ms. */
#define STREAM_GAP_NS (6 * NS_PER_MS) /* Arrivals this close together are a stream, and worth spinning for. */
#define SPIN_NS (2 * NS_PER_MS)
#define STANDSTILL_NS ((DEVLOG_TIMEOUT_MS + 1000) * NS_PER_MS)
/* A GPU that is shared can leave a context's writers halfway for seconds. If they die instead, this thread is told. */
#define GPU_HOLE_TIMEOUT_NS (10 * NS_PER_S)
#define MAX_FEEDS 256U

/* The drain thread's side of a device. It outlives the thread, so that a second start goes on where the first ended. */
struct feed {
    struct context *context;
    struct reader *reader;
    bool finishing;
    uint64_t released; /* Writers may use again all before this position. */
    uint64_t flush_to;
    struct drift drift;
    int64_t empty_ns;

    /* Of the batch in hand. */
    uint64_t delivered;
    uint64_t lost;
    int64_t first_ns;
    int64_t last_ns;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool joinable;
    bool running;
    bool stopping;
    bool whole;
    _Atomic uint64_t asked; /* Flushes are numbered. */
    uint64_t answered;
    enum ring_part part;
    atomic_uint beat;

    /* The thread's own. */
    struct outputs *outputs;
    struct batch *batch;
    size_t feed_count;
    struct feed *feeds[MAX_FEEDS];
    struct reader *readers[MAX_FEEDS];
    size_t batch_bytes;
} drain = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static _Thread_local bool is_drain_thread;

bool drain_is_this_thread(void) {
    return is_drain_thread;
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
    drain.feed_count = 0;
    for (struct context *context = context_first(); context != NULL && drain.feed_count < MAX_FEEDS;
         context = context->next) {
        struct feed *feed = context->drained ? NULL : feed_of(context);
        if (feed == NULL)
            continue;
        if (context->dead && !feed->finishing) {
            reader_finish(feed->reader);
            feed->finishing = true;
        }
        drain.readers[drain.feed_count] = feed->reader;
        drain.feeds[drain.feed_count++] = feed;
    }
}

/* Tells the writers how far they may go, and that this thread is alive. */
static void beat(void *unused) {
    (void)unused;
    const uint64_t heartbeat = atomic_fetch_add(&drain.beat, 2) + 2U;
    for (size_t i = 0; i < drain.feed_count; ++i) {
        const struct ring *ring = drain.feeds[i]->context->store.ring;
        const uint32_t limit = (uint32_t)(drain.feeds[i]->released + ring->geometry.data_bytes / DEVLOG_UNIT_BYTES);
        /* ORDER(free), paired with ORDER(reuse): a writer that sees this limit can't disturb the copy we made. */
        __atomic_store_n(&ring->header->words.drain, heartbeat << 32 | limit, __ATOMIC_RELEASE);
    }
}

/* Takes up to a quarter of a ring, so that its writers can go on while the batch is delivered. */
static void gather(struct batch *batch) {
    batch_clear(batch);
    const size_t most_bytes = outputs_batch_bytes(drain.outputs);
    size_t which = 0;
    for (const struct entry *entry;
         !batch_full(batch) && (entry = readers_peek(drain.readers, drain.feed_count, &which)) != NULL;) {
        struct feed *feed = drain.feeds[which];
        batch_add(batch, entry);
        if (entry->site == NULL) {
            feed->lost += entry->count;
            batch->entries[batch->count - 1].exact = !feed->finishing || context_state(feed->context)->error == 0;
        } else {
            feed->first_ns = feed->delivered == 0 ? entry->time_ns : feed->first_ns;
            feed->last_ns = entry->time_ns;
            feed->delivered += entry->count;
        }
        drain.batch_bytes = entry->ring->geometry.data_bytes / 4;
        reader_advance(feed->reader);
        const size_t bytes = batch->used_bytes + batch->count * sizeof(struct devlog_entry);
        if (bytes >= drain.batch_bytes || bytes >= most_bytes)
            break;
    }
}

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
    feed->delivered = feed->lost = 0;
}

/* Delivers one batch. Returns whether there was anything in it. */
static bool turn(void) {
    find_feeds();
    struct batch *batch = drain.batch;
    const int64_t before_ns = clock_wall_ns();
    gather(batch);
    const int64_t wall_ns = clock_wall_ns();
    for (size_t i = 0; i < drain.feed_count; ++i) {
        struct feed *feed = drain.feeds[i];
        if (feed->delivered != 0 && feed->context->ordinal >= 0)
            follow_clock(feed, batch, wall_ns);
        feed->empty_ns = batch->count == 0 ? before_ns : 0;
    }
    if (batch->count > 0)
        outputs_write(drain.outputs, batch);

    /* Space is given back only once the archive has its records, so that after a kill the two hold them all. */
    const bool out = outputs_tend(drain.outputs, clock_steady_ns(), drain.batch_bytes);
    for (size_t i = 0; i < drain.feed_count; ++i) {
        struct feed *feed = drain.feeds[i];
        note_in_ring(feed, wall_ns);
        feed->released = out ? reader_position(feed->reader) : feed->released;
        if (feed->finishing && batch->count == 0) {
            outputs_save(drain.outputs, RING_EVERYTHING);
            feed->context->drained = true;
        }
    }
    beat(NULL);
    return batch->count > 0;
}

static void flush(enum ring_part part) {
    find_feeds();
    for (size_t i = 0; i < drain.feed_count; ++i) {
        struct feed *feed = drain.feeds[i];
        const uint64_t ticket = atomic_exchange(&feed->context->ticket_read, 0);
        feed->flush_to = ticket != 0 ? reader_note_ticket(feed->reader, ticket) : reader_survey(feed->reader);
    }
    /* A dead ring is read to its end. One more turn after that brings a loss at the end of a ring. */
    for (bool behind = true; behind;) {
        behind = false;
        for (size_t i = 0; i < drain.feed_count; ++i)
            behind |= drain.feeds[i]->finishing || reader_position(drain.readers[i]) < drain.feeds[i]->flush_to;
        if (!turn() && behind)
            clock_sleep_ns(50 * NS_PER_US);
    }
    for (size_t i = 0; i < drain.feed_count; ++i)
        drain.feeds[i]->context->may_hide_loss = reader_may_hide_loss(drain.readers[i]);
    outputs_save(drain.outputs, part);
}

static void wait_for_change(int64_t ns) {
    const struct timespec until = clock_timespec(clock_steady_ns() + ns);
    pthread_cond_clockwait(&drain.changed, &drain.lock, CLOCK_MONOTONIC, &until);
}

/* Drains for as long as records keep coming, or until a flush is asked for. */
static void follow(uint64_t answered, int64_t *arrived_ns) {
    for (int64_t until_ns = 0, now_ns = -1; now_ns < until_ns && drain.asked == answered;) {
        const bool arrived = turn();
        now_ns = clock_steady_ns();
        if (arrived) {
            until_ns = now_ns + (now_ns - *arrived_ns < STREAM_GAP_NS ? SPIN_NS : 1);
            *arrived_ns = now_ns;
        } else if (now_ns < until_ns) {
            sched_yield();
        }
    }
}

static void *run(void *unused) {
    is_drain_thread = true;
    int64_t arrived_ns = 0;
    pthread_mutex_lock(&drain.lock);
    while (!drain.stopping) {
        const uint64_t asked = drain.asked;
        const bool flushing = asked != drain.answered;
        const enum ring_part part = drain.part;
        drain.part = RING_HEADER;
        pthread_mutex_unlock(&drain.lock);
        if (flushing)
            flush(part);
        else
            follow(asked, &arrived_ns);
        pthread_mutex_lock(&drain.lock);
        drain.answered = asked;
        if (flushing)
            pthread_cond_broadcast(&drain.changed);
        else if (drain.asked == asked)
            wait_for_change(SLEEP_NS);
    }
    struct outputs *outputs = drain.outputs;
    drain.outputs = NULL;
    pthread_mutex_unlock(&drain.lock);
    const bool whole = outputs_close(outputs);
    pthread_mutex_lock(&drain.lock);
    drain.whole = whole;
    drain.running = false;
    pthread_cond_broadcast(&drain.changed);
    pthread_mutex_unlock(&drain.lock);
    return unused;
}

/* Waits, with the lock held, for a flush's answer or the thread's end, but only while the thread shows signs of life.
 */
static bool wait_for_thread(uint64_t flush_number) {
    /* These are kept between calls, so that one standstill is waited for once. */
    static unsigned last_beat;
    static int64_t last_beat_ns;
    pthread_cond_broadcast(&drain.changed);
    while (drain.running && drain.answered < flush_number) {
        if (last_beat != drain.beat || last_beat_ns == 0) {
            last_beat = drain.beat;
            last_beat_ns = clock_steady_ns();
        }
        if (clock_steady_ns() - last_beat_ns > STANDSTILL_NS)
            return false;
        wait_for_change(50 * NS_PER_MS);
    }
    return true;
}

bool drain_flush(enum ring_part part) {
    pthread_mutex_lock(&drain.lock);
    drain.part = part > drain.part ? part : drain.part;
    const bool done = wait_for_thread(++drain.asked);
    pthread_mutex_unlock(&drain.lock);
    return done;
}

static bool reap(void) {
    pthread_mutex_lock(&drain.lock);
    drain.stopping = true;
    ++drain.asked;
    const bool ended = wait_for_thread(UINT64_MAX);
    if (!ended && drain.outputs != NULL)
        outputs_drop_callback(drain.outputs);
    pthread_mutex_unlock(&drain.lock);
    if (ended && drain.joinable)
        pthread_join(drain.thread, NULL);
    drain.joinable &= !ended;
    return ended;
}

bool drain_stop(void) {
    return reap() && drain.whole;
}

bool drain_start(const struct settings *settings, struct problem *problem) {
    if (!reap())
        return problem_set(problem, "the last run's output is still blocked; let it drain, then start again");
    drain.batch = drain.batch != NULL ? drain.batch : malloc(sizeof *drain.batch);
    drain.feed_count = 0;
    drain.outputs = drain.batch != NULL ? outputs_open(settings, beat, NULL) : NULL;
    if (drain.outputs == NULL)
        return problem_set(problem, "there is no memory to start logging");
    pthread_mutex_lock(&drain.lock);
    drain.stopping = false;
    drain.beat += 2; /* The time since the last stop was no standstill. */
    const int error = thread_start(&drain.thread, "devlog-drain", run, NULL);
    drain.running = drain.joinable = error == 0;
    pthread_mutex_unlock(&drain.lock);
    if (error == 0)
        return true;
    outputs_close(drain.outputs);
    drain.outputs = NULL;
    return problem_set(problem, "can't start the drain thread: %s; raise `ulimit -u`", strerror(error));
}

void drain_after_fork(void) {
    if (drain.outputs != NULL)
        outputs_after_fork(drain.outputs);
    drain.outputs = NULL;
    drain.running = drain.joinable = is_drain_thread = false;
    pthread_mutex_init(&drain.lock, NULL);
    pthread_cond_init(&drain.changed, NULL);
}
