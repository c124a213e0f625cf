/* Runs the drain thread, and passes other threads' requests to it. */
#include "drain/drain.h"

#include "base/clock.h"
#include "base/doze.h"
#include "base/thread.h"
#include "drain/feeds.h"

#include <sched.h>
#include <string.h>

#define SLEEP_NS (4600 * NS_PER_US)   /* Waking is most of the cost of idling, and a record should wait under 5 ms. */
#define STREAM_GAP_NS (6 * NS_PER_MS) /* Arrivals this close together are a stream, and worth spinning for. */
#define SPIN_NS (2 * NS_PER_MS)
/* Kernels that log in bursts can fill a ring during one sleep, and would wait out the rest of it. So after this many
 * records between two sleeps, the sleeps are short for a while. */
#define BURST_RECORDS 8192U
#define BURST_SLEEP_NS (300 * NS_PER_US)
#define BURST_LINGER_NS (100 * NS_PER_MS)
#define LOOK_NS (50 * NS_PER_MS) /* How often a waiting thread looks for the drain thread's heartbeat. */
#define STANDSTILL_NS ((DEVLOG_TIMEOUT_MS + 1000) * NS_PER_MS)
#define SYNC_TIMEOUT_NS (10 * NS_PER_S)
#define SETTLED_NS (2 * NS_PER_S) /* After this long with nothing new, the archive has the whole journal. */
#define HOLD_BACK_NS NS_PER_S     /* Writers give up on a ring after DEVLOG_TIMEOUT_MS, which is longer. */

/* What the flushes that are still unanswered ask for, together. */
struct request {
    enum ring_part part;
    bool sync;
};

/* The lock guards all of this. It is never held across an output's write, the callback or a CUDA call. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool joinable;
    bool running;
    bool stopping;
    bool whole;             /* The outputs closed with every record. */
    _Atomic uint64_t asked; /* Flushes are numbered. The thread also reads this without the lock. */
    uint64_t answered;
    struct request request;
    int64_t held_until_ns;
    struct outputs *outputs; /* Only the drain thread uses the outputs, but for outputs_allow_callback. */

    /* These are kept between waits, so that one standstill is waited for only once. */
    unsigned last_heartbeat;
    int64_t still_ns;
} drain = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static _Thread_local bool is_drain_thread;

bool drain_is_this_thread(void) {
    return is_drain_thread;
}

static void wait_for_change(int64_t ns) {
    const struct timespec until = clock_timespec(clock_steady_ns() + ns);
    pthread_cond_clockwait(&drain.changed, &drain.lock, CLOCK_MONOTONIC, &until);
}

/* Drains for as long as records keep coming, or until a flush is asked for. */
static void follow(uint64_t answered, int64_t *arrived_ns) {
    for (int64_t until_ns = 0, now_ns = -1; now_ns < until_ns && drain.asked == answered;) {
        const bool arrived = feeds_turn(drain.outputs);
        now_ns = clock_steady_ns();
        if (arrived) {
            until_ns = now_ns + (now_ns - *arrived_ns < STREAM_GAP_NS ? SPIN_NS : 1);
            *arrived_ns = now_ns;
        } else if (now_ns < until_ns) {
            sched_yield();
        }
    }
}

static void answer(struct request request) {
    feeds_flush(drain.outputs, request.part);
    outputs_secure(drain.outputs, request.sync);
}

/* When the rings last showed anything new. */
struct idleness {
    uint64_t events;
    int64_t since_ns;
    int64_t burst_ends_ns;
};

/* Sleeps briefly while a record may come unannounced or a launch may end, and otherwise until the thread is needed. */
static void rest(struct idleness *idle) {
    const int64_t now_ns = clock_steady_ns();
    const uint64_t events = feeds_events();
    if (events > idle->events + BURST_RECORDS)
        idle->burst_ends_ns = now_ns + BURST_LINGER_NS;
    if (events != idle->events || doze_is_forbidden() || feeds_are_busy())
        *idle = (struct idleness){events, now_ns, idle->burst_ends_ns};
    outputs_set_idle(drain.outputs, now_ns - idle->since_ns >= SETTLED_NS);
    const bool dozes = now_ns - idle->since_ns >= DOZE_LINGER_NS && doze_arm(DOZER_DRAIN);
    doze_until(DOZER_DRAIN, now_ns + (dozes ? DOZE_NS : now_ns < idle->burst_ends_ns ? BURST_SLEEP_NS : SLEEP_NS));
}

static void *run(void *unused) {
    is_drain_thread = true;
    int64_t arrived_ns = 0;
    struct idleness idle = {.since_ns = clock_steady_ns()};
    pthread_mutex_lock(&drain.lock);
    while (!drain.stopping) {
        const uint64_t asked = drain.asked;
        const bool flushing = asked != drain.answered;
        const bool held = drain.held_until_ns != 0 && clock_steady_ns() < drain.held_until_ns;
        const struct request request = drain.request;
        drain.request = (struct request){RING_HEADER, false};
        pthread_mutex_unlock(&drain.lock);
        if (flushing)
            answer(request);
        else if (!held)
            follow(asked, &arrived_ns);
        if (!flushing && drain.asked == asked)
            rest(&idle);
        pthread_mutex_lock(&drain.lock);
        drain.answered = asked;
        if (flushing)
            pthread_cond_broadcast(&drain.changed);
    }
    struct outputs *outputs = drain.outputs;
    drain.outputs = NULL;
    pthread_mutex_unlock(&drain.lock);
    feeds_save(outputs, RING_HEADER);
    const bool whole = outputs_close(outputs);
    pthread_mutex_lock(&drain.lock);
    drain.whole = whole;
    drain.running = false;
    pthread_cond_broadcast(&drain.changed);
    pthread_mutex_unlock(&drain.lock);
    return unused;
}

/* Waits, with the lock held, for a flush's answer or the thread's end, for as long as the thread has a heartbeat. */
static bool wait_for_thread(uint64_t flush_number) {
    int cancel_state; /* A thread that was cancelled in the wait would end with the lock held. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    doze_wake(DOZER_DRAIN);
    int64_t waited_ns = 0;
    while (drain.running && drain.answered < flush_number) {
        if (drain.last_heartbeat != feeds_heartbeat()) {
            drain.last_heartbeat = feeds_heartbeat();
            drain.still_ns = waited_ns = 0;
        }
        if (drain.still_ns > (outputs_are_syncing() ? SYNC_TIMEOUT_NS : STANDSTILL_NS))
            break;
        const int64_t before_ns = clock_steady_ns();
        wait_for_change(LOOK_NS);
        /* A wait that took much longer than it should have means that the whole process was stopped. */
        const int64_t took_ns = clock_steady_ns() - before_ns;
        waited_ns += took_ns < 2 * LOOK_NS ? took_ns : 2 * LOOK_NS;
        drain.still_ns = waited_ns > drain.still_ns ? waited_ns : drain.still_ns;
    }
    pthread_setcancelstate(cancel_state, NULL);
    return !drain.running || drain.answered >= flush_number;
}

static bool flush(struct request request) {
    pthread_mutex_lock(&drain.lock);
    drain.request.part = request.part > drain.request.part ? request.part : drain.request.part;
    drain.request.sync |= request.sync;
    const bool done = wait_for_thread(++drain.asked);
    pthread_mutex_unlock(&drain.lock);
    return done;
}

bool drain_flush(enum ring_part part) {
    return flush((struct request){part, false});
}

bool drain_flush_to_disk(void) {
    return flush((struct request){RING_EVERYTHING, true});
}

void drain_allow_callback(bool allowed) {
    pthread_mutex_lock(&drain.lock);
    if (drain.outputs != NULL)
        outputs_allow_callback(drain.outputs, allowed);
    pthread_mutex_unlock(&drain.lock);
}

void drain_hold_back(void) {
    pthread_mutex_lock(&drain.lock);
    drain.held_until_ns = clock_steady_ns() + HOLD_BACK_NS;
    pthread_mutex_unlock(&drain.lock);
}

/* Ends the thread, if there is one. Returns false if it stood still. */
static bool reap(void) {
    pthread_mutex_lock(&drain.lock);
    drain.stopping = true;
    ++drain.asked;
    const bool ended = wait_for_thread(UINT64_MAX);
    if (!ended && drain.outputs != NULL)
        outputs_allow_callback(drain.outputs, false);
    pthread_mutex_unlock(&drain.lock);
    if (ended && drain.joinable)
        pthread_join(drain.thread, NULL);
    drain.joinable &= !ended;
    return ended;
}

bool drain_stop(void) {
    return reap() && drain.whole;
}

bool drain_has_ended(void) {
    pthread_mutex_lock(&drain.lock);
    const bool ended = !drain.running;
    pthread_mutex_unlock(&drain.lock);
    return ended;
}

bool drain_has_failed(void) {
    return outputs_have_failed();
}

bool drain_close_readers(void) {
    const bool ended = drain_has_ended();
    if (ended)
        feeds_close();
    return ended;
}

bool drain_start(const struct settings *settings, struct problem *problem) {
    if (!reap())
        return problem_set(problem, "the last run's output is still blocked; let it drain, then start again");
    struct outputs *outputs = feeds_prepare() ? outputs_open(settings, feeds_beat, NULL) : NULL;
    if (outputs == NULL)
        return problem_set(problem, "there is no memory to start logging");
    pthread_mutex_lock(&drain.lock);
    drain.stopping = false;
    drain.held_until_ns = 0;
    const int error = thread_start(&drain.thread, "devlog-drain", run, NULL);
    drain.running = drain.joinable = error == 0;
    drain.outputs = error == 0 ? outputs : NULL;
    pthread_mutex_unlock(&drain.lock);
    if (error == 0)
        return true;
    outputs_close(outputs);
    return problem_set(problem, "can't start the drain thread: %s; raise `ulimit -u`", strerror(error));
}

void drain_after_fork(void) {
    doze_after_fork();
    outputs_after_fork(drain.outputs);
    drain.outputs = NULL;
    drain.running = drain.joinable = is_drain_thread = false;
    pthread_mutex_init(&drain.lock, NULL);
    pthread_cond_init(&drain.changed, NULL);
}
