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

#define KEPT_DEAD_RINGS 4U /* Of contexts that were reset with nothing to show. */

static struct {
    bool gave_up; /* On an output that stood still. One that fails says so itself. */
    bool whole;   /* Every output has taken all its records. */
} delivery;

void rings_note_stop(bool flushed, bool closed) {
    delivery.gave_up |= !flushed;
    delivery.whole &= flushed && closed;
}

bool rings_were_delivered(void) {
    return delivery.whole;
}

/* A kernel that outlasted the stop, and a journalled graph, hold addresses in their ring. */
static bool rings_are_in_use(void) {
    for (struct context *context = context_first()->next; context != NULL; context = context->next) {
        if (context_present(context) && (context_state(context)->ending == RING_OPEN || launches_serve_graphs(context)))
            return true;
    }
    return false;
}

static void retire_rings(void) {
    const bool found = fault_has_findings();
    context_state(context_first())->detached = true;
    if (found)
        fault_report();
    fault_after_fork();
    process_dir_close(delivery.whole && !found);
    context_retire_all();
}

/* The rings of an earlier start are used again, unless they are the wrong size or in the wrong place. */
bool rings_open(struct settings *settings, const struct settings *old, struct problem *problem) {
    if (context_first() != NULL) {
        if (settings->device_ring_bytes == old->device_ring_bytes &&
            settings->host_ring_bytes == old->host_ring_bytes && strcmp(settings->dir, old->dir) == 0)
            return true;
        if (rings_are_in_use()) {
            notice("devlog_start: a running kernel or a graph uses the rings, so they keep their size and folder; "
                   "choose those at the first start");
            settings->device_ring_bytes = old->device_ring_bytes;
            settings->host_ring_bytes = old->host_ring_bytes;
            memcpy(settings->dir, old->dir, sizeof settings->dir);
            return true;
        }
        retire_rings();
    }
    delivery.whole = true;
    delivery.gave_up = false;
    process_dir_open(settings, build_variant_preloaded);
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
    const bool clean = success && delivery.whole && !fault_has_findings();
    context_state(context_first())->clean = clean;
    if (delivery.gave_up && !process_dir_is_under_run() && process_dir_path()[0] != '\0')
        notice("an output didn't take every record; `devlog dump %s` shows those that the rings still hold",
               process_dir_path());
    if (clean && !process_dir_is_under_run())
        process_dir_close(true);
}
