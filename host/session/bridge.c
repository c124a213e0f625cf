/* What the Python package needs of the library beyond devlog.h. devlog/_library.py declares the same table.
 *
 * This is no part of the interface: the package and the library come in one wheel, and change together. The package
 * always calls the first copy of the library, so nothing here is forwarded. Any thread may call these functions. */
#include "drain/tap.h"
#include "render/json.h"
#include "ring/record.h"
#include "session/fault.h"
#include "session/shutdown.h"
#include "session/state.h"

#define BRIDGE_VERSION 1U

static bool is_running(void) {
    return session_is_running();
}

static void take(enum tap_kind kind, struct buffer *taken) {
    *taken = tap_take(kind);
}

/* Returns whether every GPU is idle or has failed. It waits for 50 ms at most, so that Python can see an interrupt. */
static bool await_gpus(bool afresh) {
    return !session_is_running() || shutdown_await_idle(afresh);
}

static void add_failure(const devlog_record *const *records, size_t count, void *lines) {
    buffer_printf(lines, "[%llu", (unsigned long long)devlog_record_count(records[0]));
    for (size_t i = 0; i < count; ++i) {
        buffer_add_char(lines, ',');
        json_add_record_as(lines, records[i], JSON_EXACT);
    }
    buffer_add_text(lines, "]\n");
}

/* Adds a line for each statement that failed: a JSON list of its count, and then its first records. */
static size_t take_failures(struct buffer *lines) {
    return devlog_take_failures(add_failure, lines);
}

/* Asks the driver for errors now, rather than wait for the watcher to. Returns how many contexts have failed. */
static unsigned count_faults(void) {
    unsigned count = 0;
    for (struct context *context = context_first(); context != NULL; context = context->next) {
        if (session_is_running())
            context_check_error(context);
        count += __atomic_load_n(&context_state(context)->error, __ATOMIC_ACQUIRE) != 0;
    }
    return count;
}

DEVLOG_API const struct {
    size_t version;
    bool (*is_running)(void);
    void (*set_tap_open)(enum tap_kind kind, bool open);
    void (*take)(enum tap_kind kind, struct buffer *taken);
    void (*free_buffer)(struct buffer *buffer);
    bool (*await_gpus)(bool afresh);
    size_t (*take_failures)(struct buffer *lines);
    unsigned (*count_faults)(void);
    void (*defer_reports)(bool deferred);
    void (*take_report)(struct buffer *text, bool again);
} devlog_private_bridge = {BRIDGE_VERSION, is_running,    tap_set_open, take,        buffer_free,
                           await_gpus,     take_failures, count_faults, fault_defer, fault_take_report};
