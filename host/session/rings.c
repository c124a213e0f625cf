/* Decides when this process's rings are made, used again, and removed. */
#include "session/rings.h"

#include "base/notice.h"
#include "context/modules.h"
#include "context/setup.h"
#include "cuda/build_variant.h"
#include "drain/drain.h"
#include "journal/launches.h"
#include "process/process_dir.h"
#include "session/fault.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT_DEAD_RINGS 4U /* How many rings are kept of contexts that were reset with nothing to show. */

/* What has become of the records in the present rings, over all the starts that have used them. */
static struct {
    atomic_bool gave_up; /* A stop gave up on an output that stood still. An output that fails says so itself. */
    atomic_bool whole;   /* Every output has taken all its records. */
    atomic_bool has_findings;
} delivery;

void rings_note_stop(bool flushed, bool closed) {
    delivery.gave_up = delivery.gave_up || !flushed;
    delivery.whole = delivery.whole && flushed && closed;
    rings_note_findings();
}

void rings_note_findings(void) {
    delivery.has_findings = fault_has_findings();
}

bool rings_show_nothing(void) {
    return delivery.whole && !drain_has_failed() && !delivery.has_findings;
}

void rings_note_exit(int status) {
    struct ring_state *state = context_state(context_first());
    STATE_STORE(state->exit_status, status & 0xff);
    __atomic_store_n(&state->exited, true, __ATOMIC_RELEASE);
}

/* A kernel that outlasted the stop, and a journalled graph, hold addresses in their ring. */
static bool rings_are_in_use(void) {
    for (struct context *context = context_first()->next; context != NULL; context = context->next) {
        if (context_present(context) && (context_state(context)->ending == RING_OPEN || launches_serve_graphs(context)))
            return true;
    }
    return false;
}

/* A statement that is under way keeps the addresses of the old ring and control block. So they stay valid, but their
 * memory is given back. Only the control block's head must keep its contents. */
static void release_memory(struct context *host) {
    store_retire(&host->store);
    const uintptr_t page = (uintptr_t)getpagesize();
    const uintptr_t from = (host->control + CONTROL_HEAD_BYTES + page - 1) / page * page;
    const uintptr_t to = (host->control + sizeof(struct devlog_control)) / page * page;
    if (from < to)
        madvise((void *)from, to - from, MADV_DONTNEED); // NOLINT(performance-no-int-to-ptr)
}

static void retire_rings(void) {
    const bool found = fault_has_findings();
    context_state(context_first())->detached = true;
    if (found)
        fault_report();
    fault_reset();
    process_dir_close(delivery.whole && !found);
    struct context *host = context_first();
    const bool unread = drain_close_readers();
    context_retire_all();
    if (unread)
        release_memory(host);
}

bool rings_open(struct settings *settings, const struct settings *old, struct problem *problem) {
    if (context_first() != NULL) {
        if (settings->device_ring_bytes == old->device_ring_bytes &&
            settings->host_ring_bytes == old->host_ring_bytes && strcmp(settings->dir, old->dir) == 0)
            return true;
        if (rings_are_in_use()) {
            notice("devlog_start: the new ring size or folder is ignored, because a running kernel or a graph still "
                   "uses the old rings; choose them at the first start");
            settings->device_ring_bytes = old->device_ring_bytes;
            settings->host_ring_bytes = old->host_ring_bytes;
            memcpy(settings->dir, old->dir, sizeof settings->dir);
            return true;
        }
        retire_rings();
    }
    delivery.whole = true;
    delivery.gave_up = false;
    process_dir_open(settings, build_variant_wrapped);
    if (setup_host(settings, problem) == NULL) {
        process_dir_close(true);
        return false;
    }
    context_state(context_first())->modules = modules_added();
    return true;
}

/* A program that resets its device again and again must not fill the folder. */
void rings_reclaim_dead(void) {
    unsigned dead = 0;
    for (struct context *context = context_first(); context != NULL; context = context->next)
        dead += !context_present(context) && !context->reclaimed;
    if (dead <= KEPT_DEAD_RINGS || !drain_flush(RING_HEADER) || fault_has_findings())
        return;
    for (struct context *context = context_first(); context != NULL && dead > KEPT_DEAD_RINGS;
         context = context->next) {
        if (context->drained && !context->reclaimed) {
            context->reclaimed = true;
            process_dir_reclaim_ring(&context->store);
            --dead;
        }
    }
}

void rings_close(bool success) {
    const bool clean = success && rings_show_nothing();
    STATE_STORE(context_state(context_first())->clean, clean);
    if (delivery.gave_up && !process_dir_is_under_run() && process_dir_path()[0] != '\0')
        notice("an output didn't take every record; `devlog dump %s` shows those that the rings still hold",
               process_dir_path());
    if (clean && !process_dir_is_under_run())
        process_dir_close(true);
}
