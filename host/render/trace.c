/* Chrome trace JSON: a slice for each launch, an instant for each record, and a counter for each bar. */
#include "render/trace.h"

#include "base/escape.h"
#include "render/digits.h"
#include "render/json.h"
#include "render/message.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_PROCESSES 4096U
#define TRACK_SLOTS 65536U
#define SPARE_PID (1U << 23) /* Beyond every real one, for a pid that two machines both use. */

struct traced_process {
    char host[sizeof((struct ring_identity *)0)->host];
    int64_t start_ns;
    int32_t pid;
    uint32_t shown_pid;
};

enum track_kind { TRACK_RECORDS, TRACK_STREAM, TRACK_GAPS };

/* Its tid is its slot's index, plus one. */
struct track {
    uint64_t which; /* A stream, or a host thread. */
    uint32_t shown_pid;
    int32_t device;
    enum track_kind kind;
    bool used;
};

struct trace {
    struct buffer *buffer;
    bool has_events;
    uint32_t process_count;
    uint32_t track_count;
    struct traced_process processes[MAX_PROCESSES];
    struct track tracks[TRACK_SLOTS];
};

struct trace *trace_begin(struct buffer *buffer) {
    struct trace *trace = calloc(1, sizeof *trace);
    if (trace != NULL) {
        trace->buffer = buffer;
        buffer_add_text(buffer, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    }
    return trace;
}

static void begin_event(struct trace *trace, const char *phase, uint32_t pid, uint32_t tid) {
    buffer_add_text(trace->buffer, trace->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    buffer_add_text(trace->buffer, phase);
    digits_add_after(trace->buffer, "\",\"pid\":", pid);
    digits_add_after(trace->buffer, ",\"tid\":", tid);
    trace->has_events = true;
}

static void add_microseconds(struct buffer *buffer, const char *key, int64_t ns) {
    const uint64_t positive = ns > 0 ? (uint64_t)ns : 0;
    char fraction[4] = ".";
    digits_add_after(buffer, key, positive / 1000);
    digits_put_last(fraction + 1, positive, 3);
    buffer_add(buffer, fraction, sizeof fraction);
}

/* Names the process the first time. */
static uint32_t process_of(struct trace *trace, const struct ring_identity *identity) {
    bool taken = false;
    for (const struct traced_process *known = trace->processes; known < trace->processes + trace->process_count;
         ++known) {
        if (known->pid == identity->pid && known->start_ns == identity->process_start_ns &&
            strcmp(known->host, identity->host) == 0)
            return known->shown_pid;
        taken |= known->pid == identity->pid;
    }
    if (trace->process_count == MAX_PROCESSES)
        return SPARE_PID + MAX_PROCESSES;
    const uint32_t pid = taken ? SPARE_PID + trace->process_count : (uint32_t)identity->pid;
    struct traced_process *process = &trace->processes[trace->process_count++];
    *process = (struct traced_process){.start_ns = identity->process_start_ns, .pid = identity->pid, .shown_pid = pid};
    memcpy(process->host, identity->host, sizeof process->host);

    struct buffer *buffer = trace->buffer;
    begin_event(trace, "M", pid, 0);
    buffer_add_text(buffer, ",\"name\":\"process_name\",\"args\":{\"name\":\"");
    const size_t start = buffer->size;
    if (identity->rank >= 0)
        buffer_printf(buffer, "rank %" PRId32 ", ", identity->rank);
    buffer_printf(buffer, "%s pid %" PRId32 ": %s", identity->host, identity->pid, identity->command);
    escape_json_from(buffer, start);
    buffer_add_text(buffer, "\"}}");
    return pid;
}

/* Names the track the first time. Once the table is nearly full, new ones share a track with no name. */
static uint32_t track_of(struct trace *trace, uint32_t pid, int32_t device, enum track_kind kind, uint64_t which) {
    const uint32_t hash = devlog_mix(devlog_mix(devlog_mix(pid, 0), (uint32_t)which), (uint32_t)device * 4 + kind);
    uint32_t slot = hash % TRACK_SLOTS;
    for (; trace->tracks[slot].used; slot = (slot + 1) % TRACK_SLOTS) {
        const struct track *track = &trace->tracks[slot];
        if (track->shown_pid == pid && track->device == device && track->kind == kind && track->which == which)
            return slot + 1;
    }
    if (trace->track_count == TRACK_SLOTS / 4 * 3)
        return 0;
    ++trace->track_count;
    trace->tracks[slot] = (struct track){which, pid, device, kind, true};

    struct buffer *buffer = trace->buffer;
    begin_event(trace, "M", pid, slot + 1);
    buffer_add_text(buffer, ",\"name\":\"thread_name\",\"args\":{\"name\":\"");
    if (device >= 0)
        digits_add_after(buffer, "GPU ", (uint32_t)device);
    else
        buffer_add_text(buffer, "host");
    if (kind == TRACK_STREAM || (kind == TRACK_RECORDS && device < 0))
        digits_add_after(buffer, kind == TRACK_STREAM ? " stream " : " thread ", which);
    else
        buffer_add_text(buffer, kind == TRACK_GAPS ? " losses" : " records");
    buffer_add_text(buffer, "\"}}");
    return slot + 1;
}

static void add_instant(struct trace *trace, const struct devlog_record *record, uint32_t pid, uint32_t tid) {
    struct buffer *buffer = trace->buffer;
    begin_event(trace, "i", pid, tid);
    add_microseconds(buffer, ",\"ts\":", record->entry->time_ns);
    escape_add_json_after(buffer, ",\"s\":\"t\",\"cat\":", record->entry->site != NULL ? "record" : "loss");
    buffer_add_text(buffer, ",\"name\":\"");
    const size_t start = buffer->size;
    message_add(buffer, record);
    escape_json_from(buffer, start);
    buffer_add_text(buffer, "\",\"args\":");
    json_add_record(buffer, record);
    buffer_add_char(buffer, '}');
}

static void add_counter(struct trace *trace, const struct entry *entry, uint32_t pid, uint64_t done) {
    struct buffer *buffer = trace->buffer;
    const int32_t device = entry->ring->identity.device;
    begin_event(trace, "C", pid, 0);
    add_microseconds(buffer, ",\"ts\":", entry->time_ns);
    escape_add_json_after(buffer, ",\"cat\":\"progress\",\"name\":", entry->site->format);
    if (device > 0) /* So that each GPU has a counter of its own. */
        buffer_printf(buffer, ",\"id\":\"GPU %" PRId32 "\"", device);
    digits_add_after(buffer, ",\"args\":{\"done\":", done);
    buffer_add_text(buffer, "}}");
}

void trace_add_entry(struct trace *trace, const struct entry *entry) {
    const int32_t device = entry->ring->identity.device;
    const uint32_t pid = process_of(trace, &entry->ring->identity);
    if (entry->site == NULL) {
        add_instant(trace, &(struct devlog_record){entry, 0, 0}, pid, track_of(trace, pid, device, TRACK_GAPS, 0));
        return;
    }
    for (struct devlog_record record = records_of(entry); record_next(&record);) {
        struct bar_reading reading;
        if (message_read_bar(&record, &reading))
            add_counter(trace, entry, pid, reading.done);
        else
            add_instant(trace, &record, pid,
                        track_of(trace, pid, device, TRACK_RECORDS, device < 0 ? entry->block[0] : 0));
    }
}

static void add_launch_details(struct buffer *buffer, const struct launch *launch) {
    static const char *const states[] = {
        [LAUNCH_REFUSED] = "refused", [LAUNCH_CAPTURED] = "captured", [LAUNCH_UNTRACKED] = "untracked",
        [LAUNCH_QUEUED] = "queued",   [LAUNCH_RUNNING] = "running",   [LAUNCH_FINISHED] = "finished"};
    buffer_add_text(buffer, ",\"args\":{\"launch\":");
    json_add_unsigned(buffer, launch->number);
    escape_add_json_after(buffer, ",\"state\":", states[launch->state]);
    buffer_add_text(buffer, ",\"stream\":");
    json_add_unsigned(buffer, launch->stream);
    if (launch->is_graph) {
        digits_add_after(buffer, ",\"graph\":", launch->graph);
        digits_add_after(buffer, ",\"replay\":", launch->replay);
    }
    if (launch->grid[0] != 0 || !launch->is_graph) {
        buffer_add_text(buffer, ",\"grid\":");
        digits_add_triple(buffer, launch->grid);
        buffer_add_text(buffer, ",\"block\":");
        digits_add_triple(buffer, launch->block);
        digits_add_after(buffer, ",\"shared_bytes\":", launch->shared_bytes);
    }
    if (launch->state == LAUNCH_REFUSED && launch->reason != NULL)
        escape_add_json_after(buffer, ",\"reason\":", launch->reason);
    buffer_add_text(buffer, "}}");
}

void trace_add_launch(struct trace *trace, const struct ring *ring, const struct launch *launch) {
    struct buffer *buffer = trace->buffer;
    const uint32_t pid = process_of(trace, &ring->identity);
    const uint32_t tid = track_of(trace, pid, ring->identity.device, TRACK_STREAM, launch->stream);
    const bool ran = launch->state == LAUNCH_RUNNING || launch->state == LAUNCH_FINISHED;
    const int64_t known_ns = ran && launch->started_ns != 0 ? launch->started_ns : launch->queued_ns;
    const int64_t start_ns = known_ns > 0 ? known_ns : 0;
    const int64_t end_ns = launch->state == LAUNCH_RUNNING ? ring->header->state.alive_ns : launch->finished_ns;

    begin_event(trace, ran ? "X" : "i", pid, tid);
    add_microseconds(buffer, ",\"ts\":", start_ns);
    if (ran)
        add_microseconds(buffer, ",\"dur\":", end_ns > start_ns ? end_ns - start_ns : 0);
    else
        buffer_add_text(buffer, ",\"s\":\"t\"");
    if (launch->is_graph && launch->name[0] == '\0')
        buffer_printf(buffer, ",\"name\":\"graph %" PRIu32 "\"", launch->graph);
    else
        escape_add_json_after(buffer, ",\"name\":", launch->name);
    buffer_add_text(buffer, ",\"cat\":\"launch\"");
    add_launch_details(buffer, launch);
}

void trace_end(struct trace *trace) {
    buffer_add_text(trace->buffer, "\n]}\n");
    free(trace);
}
