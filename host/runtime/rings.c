/* Decides when this process's rings are made, used again, and removed. */
#include "runtime/rings.h"

#include "runtime/drain.h"
#include "runtime/home.h"
#include "runtime/launches.h"
#include "runtime/modules.h"
#include "runtime/say.h"
#include "runtime/setup.h"
#include "runtime/verdict.h"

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
    for (struct device *device = device_first()->next; device != NULL; device = device->next) {
        if (device_present(device) && (device_state(device)->ending == RING_OPEN || launches_serve_graphs(device)))
            return true;
    }
    return false;
}

static void retire_rings(void) {
    const bool found = verdict_has_findings();
    device_state(device_first())->detached = true;
    if (found)
        verdict_tell();
    verdict_forget();
    home_close(delivery.whole && !found);
    device_retire_all();
}

/* The rings of an earlier start are used again, unless they are the wrong size or in the wrong place. */
bool rings_open(struct settings *settings, const struct settings *old, struct problem *problem) {
    if (device_first() != NULL) {
        if (settings->device_ring_bytes == old->device_ring_bytes &&
            settings->host_ring_bytes == old->host_ring_bytes && strcmp(settings->dir, old->dir) == 0)
            return true;
        if (rings_are_in_use()) {
            say("devlog_start: a running kernel or a graph uses the rings, so they keep their size and folder; "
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
    home_open(settings);
    if (setup_host(settings, problem) == NULL) {
        home_close(true);
        return false;
    }
    device_state(device_first())->modules = modules_added();
    return true;
}

/* A program that resets its device again and again must not fill the folder. */
void rings_reclaim_dead(void) {
    unsigned dead = 0;
    for (struct device *device = device_first(); device != NULL; device = device->next)
        dead += !device_present(device) && !device->reclaimed;
    if (dead <= KEPT_DEAD_RINGS || !drain_flush(RING_HEADER) || verdict_has_findings())
        return;
    for (struct device *device = device_first(); device != NULL && dead > KEPT_DEAD_RINGS; device = device->next) {
        if (device->drained && !device->reclaimed) {
            device->reclaimed = true;
            home_reclaim_ring(&device->store);
            --dead;
        }
    }
}

void rings_close(bool success) {
    const bool clean = success && delivery.whole && !verdict_has_findings();
    device_state(device_first())->clean = clean;
    if (delivery.gave_up && !home_is_under_run() && home_path()[0] != '\0')
        say("an output didn't take every record; `devlog dump %s` shows those that the rings still hold", home_path());
    if (clean && !home_is_under_run())
        home_close(true);
}
