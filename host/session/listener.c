/* The listener thread. */
#include "session/listener.h"

#include "base/notice.h"
#include "base/parse.h"
#include "base/thread.h"
#include "context/context.h"
#include "ring/mailbox.h"
#include "ring/sections.h"
#include "session/options.h"
#include "session/state.h"
#include "session/watcher.h"

#include <stdio.h>

#define STOP_TIMEOUT_NS NS_PER_S

static struct {
    pthread_t thread;
    _Atomic(struct ring_mailbox *) mailbox; /* NULL unless a thread is listening. */
    _Atomic uintptr_t generation;           /* A thread ends once this changes. */
} listener;

/* Every context has the settings posted before any copy is tried, since a copy may be slow. Returns the number of a GPU
 * whose copy is held up, or -1. */
static int steer_contexts(const struct statement_filter *filter) {
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        if (context->logging && !context->dead)
            steering_post(context, session.settings.level, filter);
    }
    steering_send(context_first(), STEERING_BRIEF_NS);
    int held_up = -1;
    watcher_pause();
    for (struct context *context = context_first()->next; context != NULL; context = context->next) {
        if (context->logging && !context->dead && !steering_send(context, STEERING_BRIEF_NS) && !context->dead)
            held_up = context->ordinal;
    }
    watcher_resume();
    return held_up;
}

static enum mailbox_outcome carry_out(const char *text, struct buffer *remark) {
    struct settings *settings = &session.settings;
    struct setting_change change;
    struct problem problem;
    if (!setting_change_parse(text, &change, &problem) || !options_allow_filter(settings, &change.filter, &problem)) {
        buffer_add_text(remark, problem.text);
        return MAILBOX_REFUSED;
    }
    if (change.level == DEVLOG_LEVEL_DEFAULT && !change.has_filter)
        return MAILBOX_DONE;
    if (change.level != DEVLOG_LEVEL_DEFAULT)
        settings->level = change.level;
    if (change.has_filter)
        settings->filter = change.filter;
    const int held_up = steer_contexts(change.has_filter ? &settings->filter : NULL);
    buffer_add_text(remark, options_filter_caveat(&change.filter));
    if (held_up < 0)
        return MAILBOX_DONE;
    buffer_printf(
        remark,
        "%sGPU %d is too busy to take a copy of the settings. Its statements fetch them themselves, but those "
        "built against release 1.0 see them only once its queued work has ended",
        remark->size > 0 ? ". " : "", held_up);
    return MAILBOX_POSTED;
}

/* Call it under the session's lock. */
static void answer(struct ring_mailbox *mailbox, const struct mailbox_letter *request) {
    struct buffer text = {0};
    struct mailbox_letter letter = {.number = request->number, .outcome = carry_out(request->text, &text)};
    (void)snprintf(letter.remark, sizeof letter.remark, "%s", buffer_text(&text));
    text.size = 0;
    buffer_printf(&text, "level=%s filter=", level_name(session.settings.level));
    filter_add_text(&text, &session.settings.filter);
    (void)snprintf(letter.text, sizeof letter.text, "%s", buffer_text(&text));
    buffer_free(&text);
    mailbox_answer(mailbox, &letter);
}

static void *listen_for_requests(void *generation) {
    for (;;) {
        struct ring_mailbox *mailbox = listener.mailbox;
        const uint32_t bell = mailbox != NULL ? __atomic_load_n(&mailbox->bell, __ATOMIC_SEQ_CST) : 0;
        if (mailbox == NULL || listener.generation != (uintptr_t)generation)
            return NULL;
        struct mailbox_letter request;
        if (!mailbox_has_request(mailbox, &request)) {
            mailbox_wait(&mailbox->bell, bell);
        } else if (!session_try_lock()) {
            /* The lock's holder may be a stop that is waiting for this thread. */
            clock_sleep_ns(NS_PER_MS);
        } else {
            if (listener.generation == (uintptr_t)generation && mailbox_take(mailbox, &request))
                answer(mailbox, &request);
            session_unlock();
        }
    }
}

void listener_start(void) {
    const struct store *store = &context_first()->store;
    struct ring_mailbox *mailbox = ring_section(store->ring, RING_SECTION_MAILBOX, NULL);
    if (mailbox == NULL || !store_is_file(store))
        return;
    listener.mailbox = mailbox;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the number is the thread's argument
    const int error = thread_start(&listener.thread, "devlog-listen", listen_for_requests, (void *)listener.generation);
    __atomic_store_n(&mailbox->listening, error == 0, __ATOMIC_RELEASE);
    if (error == 0)
        return;
    listener.mailbox = NULL;
    notice("can't start the listener thread, so `devlog set` won't work: %s; raise `ulimit -u`", strerror(error));
}

void listener_stop(void) {
    struct ring_mailbox *mailbox = atomic_exchange(&listener.mailbox, NULL);
    if (mailbox == NULL)
        return;
    ++listener.generation;
    __atomic_store_n(&mailbox->listening, false, __ATOMIC_RELEASE);
    __atomic_fetch_add(&mailbox->bell, 1, __ATOMIC_SEQ_CST);
    mailbox_wake(&mailbox->bell);
    const struct timespec until = clock_timespec(clock_wall_ns() + STOP_TIMEOUT_NS);
    if (pthread_timedjoin_np(listener.thread, NULL, &until) != 0)
        pthread_detach(listener.thread);
}

void listener_after_fork(void) {
    listener.mailbox = NULL;
}
