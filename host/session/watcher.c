/* The watcher thread. */
#include "session/watcher.h"

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/doze.h"
#include "base/loader_lock.h"
#include "base/notice.h"
#include "base/thread.h"
#include "context/modules.h"
#include "context/site_overflow.h"
#include "cuda/build_variant.h"
#include "drain/drain.h"
#include "drain/outputs.h"
#include "journal/launches.h"
#include "ring/activity.h"
#include "session/callback.h"
#include "session/fault.h"
#include "session/inspector.h"
#include "session/rings.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define WATCH_NS (40 * NS_PER_MS)
#define ALERT_NS (5 * NS_PER_MS) /* How often the watcher looks while launches come. */
#define STOP_TIMEOUT_NS (5 * NS_PER_S)
#define DELIVERY_TIMEOUT_NS (2 * NS_PER_S)

static struct {
    pthread_t thread;
    atomic_bool running;
    _Atomic uintptr_t generation; /* A thread ends once this changes. One that was stuck may outlive its stop. */
    _Atomic uint64_t deliveries_asked;
    _Atomic uint64_t deliveries_done;
    pthread_mutex_t in_driver; /* Held while the watcher calls CUDA, and by a thread that keeps it from doing so. */
    _Atomic int64_t stall_ns;
} watcher = {.in_driver = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local bool has_paused_watcher;

/* How long the GPUs' rings have stayed as they are. */
struct stillness {
    int64_t looked_ns;
    int64_t since_ns;
    uint64_t digest;
    bool told;
};

static bool has_work_in_flight(const struct context *context) {
    struct ring *view = store_view(&context->store);
    const bool busy = view != NULL && activity_in_flight(view);
    ring_close(view);
    return busy;
}

static void look_for_stall(struct stillness *still) {
    const int64_t now_ns = clock_steady_ns();
    if (watcher.stall_ns == 0 || now_ns - still->looked_ns < watcher.stall_ns / 8)
        return;
    /* A process that was stopped, as by SIGSTOP, couldn't see anything move. */
    const bool was_stopped = now_ns - still->looked_ns > watcher.stall_ns / 8 + NS_PER_S;
    still->looked_ns = now_ns;

    /* Host code that logs while a kernel hangs is no sign of life from that kernel. */
    const struct context *first = context_first()->next != NULL ? context_first()->next : context_first();
    uint64_t digest = 0;
    bool busy = false;
    for (const struct context *context = first; context != NULL; context = context->next) {
        if (context->dead || !has_work_in_flight(context))
            continue;
        busy = true;
        digest += activity_digest(context->store.ring);
    }
    if (!busy || was_stopped || inspector_is_busy() || digest != still->digest) {
        *still = (struct stillness){now_ns, now_ns, digest, false};
    } else if (!still->told && now_ns - still->since_ns >= watcher.stall_ns) {
        fault_report_stall(now_ns - still->since_ns);
        still->told = true;
    }
}

static void deliver_if_asked(void) {
    const uint64_t asked = watcher.deliveries_asked;
    if (asked == watcher.deliveries_done || !drain_flush(RING_EVERYTHING))
        return;
    rings_note_findings();
    fault_review_report();
    watcher.deliveries_done = asked;
}

static void *exit_for_program(void *unused) {
    (void)unused;
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    callback_finish();
    exit(0);
}

/* When main has called pthread_exit, the C library calls exit(0) as the last thread ends, which ours would prevent. The
 * exit needs a thread of its own, because its handler waits for the watcher. Returns whether it has begun. */
static bool exit_if_program_ended(void) {
    /* devlog_start starts the driver in a linked program, which might otherwise never have had its threads. */
    return thread_only_ours_remain(!build_variant_wrapped) &&
           thread_start_detached("devlog-exit", exit_for_program, NULL) == 0;
}

/* Asks the driver which launches have ended, and with `thorough` for errors too. Returns how long to sleep. */
static int64_t ask_driver(bool thorough) {
    int64_t sleep_ns = WATCH_NS;
    bool failed = false;
    pthread_mutex_lock(&watcher.in_driver);
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        if (thorough)
            context_check_error(context);
        if (thorough && !build_variant_wrapped && context->logging)
            modules_bind(context);
        if (thorough && context->logging)
            steering_send(context, STEERING_BRIEF_NS); /* A copy that was held up is tried again. */
        site_overflow_serve(context);
        const int64_t next_ns = context->dead ? WATCH_NS : launches_poll(context);
        sleep_ns = next_ns < sleep_ns ? next_ns : sleep_ns;
        failed |= __atomic_load_n(&context_state(context)->error, __ATOMIC_ACQUIRE) != 0;
    }
    pthread_mutex_unlock(&watcher.in_driver);
    if (failed)
        fault_report();
    return sleep_ns;
}

/* When the watcher last saw a launch begin, or one that was unfinished. */
struct alertness {
    uint64_t launches;
    int64_t busy_ns;
};

/* Returns how long to sleep. `asked_ns` is the longest that the journals allow. */
static int64_t choose_sleep(struct alertness *alert, int64_t asked_ns, int64_t now_ns) {
    uint64_t launches = 0;
    for (const struct context *context = context_first(); context != NULL; context = context->next)
        launches += __atomic_load_n(&context_state(context)->launch_count, __ATOMIC_RELAXED);
    if (launches != alert->launches || asked_ns < WATCH_NS)
        *alert = (struct alertness){launches, now_ns};
    if (now_ns - alert->busy_ns < DOZE_LINGER_NS || !doze_arm(DOZER_WATCHER))
        return asked_ns < ALERT_NS ? asked_ns : ALERT_NS;
    /* A statement may ask for the overflow table at any time, and its module may need binding. */
    if (doze_is_forbidden())
        return WATCH_NS;
    const int64_t stall_look_ns = watcher.stall_ns / 8 > WATCH_NS ? watcher.stall_ns / 8 : WATCH_NS;
    return watcher.stall_ns != 0 && stall_look_ns < DOZE_NS ? stall_look_ns : DOZE_NS;
}

static void *watch(void *generation) {
    struct stillness still = {0};
    struct alertness alert = {0};
    bool exiting = false;
    int64_t due_ns = clock_steady_ns() + WATCH_NS;
    for (int64_t wake_ns = clock_steady_ns();;) {
        doze_until(DOZER_WATCHER, wake_ns);
        if (watcher.generation != (uintptr_t)generation) {
            doze_wake(DOZER_WATCHER); /* If this thread outlived its stop, the wake may have been for the next one. */
            return NULL;
        }
        deliver_if_asked();
        const int64_t now_ns = clock_steady_ns();
        const bool due = now_ns >= due_ns;
        if (due) {
            due_ns = now_ns + WATCH_NS;
            look_for_stall(&still);
            store_keep_lock(&context_first()->store);
            descriptors_stderr_is_stream(); /* It remembers a stderr that is closed now and reused later. */
            exiting = exiting || exit_if_program_ended();
        }
        outputs_keep_up();
        const int64_t asked_ns = ask_driver(due);
        const int64_t sleep_ns = choose_sleep(&alert, asked_ns, now_ns);
        wake_ns = sleep_ns == WATCH_NS ? due_ns : clock_steady_ns() + sleep_ns;
    }
}

void watcher_start(int64_t stall_ns) {
    watcher.stall_ns = stall_ns;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the number is the thread's argument
    const int error = thread_start(&watcher.thread, "devlog-watch", watch, (void *)watcher.generation);
    watcher.running = error == 0;
    if (error != 0)
        notice("can't start the watcher thread, so errors are reported only at exit: %s; raise `ulimit -u`",
               strerror(error));
}

void watcher_stop(void) {
    if (!atomic_exchange(&watcher.running, false))
        return;
    ++watcher.generation;
    doze_wake(DOZER_WATCHER);
    /* It may be stuck in the driver, behind another thread's call or the loader's lock. */
    const struct timespec until = clock_timespec(clock_wall_ns() + STOP_TIMEOUT_NS);
    if (pthread_timedjoin_np(watcher.thread, NULL, &until) != 0)
        pthread_detach(watcher.thread);
}

bool watcher_deliver(void) {
    const uint64_t number = ++watcher.deliveries_asked;
    doze_wake(DOZER_WATCHER);
    const int64_t deadline_ns = clock_steady_ns() + DELIVERY_TIMEOUT_NS;
    while (watcher.deliveries_done < number && watcher.running && clock_steady_ns() < deadline_ns)
        clock_sleep_ns(100 * NS_PER_US);
    return watcher.deliveries_done >= number;
}

void watcher_pause(void) {
    has_paused_watcher = lock_unless_loading(&watcher.in_driver);
}

void watcher_resume(void) {
    if (has_paused_watcher)
        pthread_mutex_unlock(&watcher.in_driver);
    has_paused_watcher = false;
}

void watcher_after_fork(void) {
    watcher.running = false;
    pthread_mutex_init(&watcher.in_driver, NULL);
}
