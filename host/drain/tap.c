/* Keeps records and text in memory, for the Python package to collect. */
#include "drain/tap.h"

#include "base/notice.h"
#include "render/json.h"
#include "render/text.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

#define MAX_STDERR_BYTES (4U << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_open[TAP_KINDS];
static struct buffer held[TAP_KINDS];
static uint64_t not_shown; /* How many records found TAP_STDERR full. */

static void add_notice(const char *text, size_t size) {
    pthread_mutex_lock(&lock);
    buffer_add(&held[TAP_STDERR], text, size);
    pthread_mutex_unlock(&lock);
}

void tap_set_open(enum tap_kind kind, bool open) {
    is_open[kind] = open;
    if (kind == TAP_STDERR)
        notice_divert(open ? add_notice : NULL);
}

struct buffer tap_take(enum tap_kind kind) {
    pthread_mutex_lock(&lock);
    struct buffer taken = held[kind];
    held[kind] = (struct buffer){0};
    if (kind == TAP_STDERR && not_shown != 0) {
        buffer_printf(&taken,
                      "devlog: %" PRIu64 " records came too fast to show here; devlog.capture() or DEVLOG_FILE keeps "
                      "them all\n",
                      not_shown);
        not_shown = 0;
    }
    pthread_mutex_unlock(&lock);
    return taken;
}

bool tap_add(const struct batch *batch, devlog_output stream) {
    const bool capturing = is_open[TAP_RECORDS];
    if (!capturing && (!is_open[TAP_STDERR] || stream == DEVLOG_OUTPUT_NONE))
        return false;
    pthread_mutex_lock(&lock);
    for (const struct entry *entry = batch->entries; entry < batch->entries + batch->count; ++entry) {
        if (capturing)
            json_add_entry(&held[TAP_RECORDS], entry, JSON_EXACT);
        else if (held[TAP_STDERR].size >= MAX_STDERR_BYTES && entry->site != NULL)
            not_shown += entry->count;
        else if (stream == DEVLOG_OUTPUT_JSON)
            json_add_entry(&held[TAP_STDERR], entry, JSON_STANDARD);
        else
            text_add_entry(&held[TAP_STDERR], entry, &(struct text_style){0});
    }
    pthread_mutex_unlock(&lock);
    return true;
}

void tap_after_fork(void) {
    pthread_mutex_init(&lock, NULL);
    not_shown = 0;
    for (enum tap_kind kind = 0; kind < TAP_KINDS; ++kind) {
        tap_set_open(kind, false);
        held[kind] = (struct buffer){0}; /* The drain thread may have been growing it, so it is not freed. */
    }
}
