/* Chrome trace JSON: a slice for each launch and each span, an instant for each record, and a counter for each bar. */
#include "render/trace.h"

#include "base/clock.h"
#include "base/escape.h"
#include "render/digits.h"
#include "render/json.h"
#include "render/message.h"
#include "render/tree.h"

#include <inttypes.h>
#include <stdlib.h>

/* Real pids are lower than this. A process whose pid is already in the trace gets one from here. */
#define SPARE_PID (1U << 23)

#define DOUBLE_STEP_NS 256U /* A double holds the nanoseconds since 1970 in steps of this size. */
#define REUSED_ROWS 4U
#define MAX_DEPTH 32U /* Slices are nested no deeper than this, as a viewer draws each level as a line of its own. */

/* One row of a viewer. Its slices must nest or follow one another, or Perfetto drops or misdraws them. */
struct slice_row {
    uint32_t tid;
    uint32_t depth; /* How deeply the last slice is nested, from 1. */
    int64_t end_us; /* The latest end of any of its slices. */
    int64_t last_start_us;
    int64_t last_end_us;
};

struct traced_process {
    struct ring_identity identity;
    uint32_t shown_pid;
};

enum track_kind { TRACK_RECORDS, TRACK_STREAM, TRACK_GAPS, TRACK_WARP };

/* The events of one kind from one source. A viewer shows each tid as a row, and most tracks need only one. */
struct track {
    uint64_t which; /* The id of a stream or of a host thread, a warp_key, or otherwise 0. */
    uint32_t shown_pid;
    int32_t device;
    enum track_kind kind;
    uint32_t row_count;                 /* How many rows were ever made. */
    struct slice_row rows[REUSED_ROWS]; /* The rows that may get more slices. The first also gets the instants. */
};

struct trace {
    struct buffer *buffer;
    launch_fields_function *add_more;
    bool has_events;
    uint32_t process_count;
    uint32_t tid_count;
    void *processes; /* A tree of struct traced_process. */
    void *pids;      /* A tree of the real pids that are shown, as int32_t. */
    void *tracks;    /* A tree of struct track. */
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_pid(const void *a, const void *b) {
    return ORDER(*(const int32_t *)a, *(const int32_t *)b);
}

/* A traced_process starts with its identity, so this compares both those and bare identities. */
static int by_process(const void *left, const void *right) {
    const struct ring_identity *a = left, *b = right;
    if (a->process_start_ns != b->process_start_ns)
        return ORDER(a->process_start_ns, b->process_start_ns);
    return a->pid != b->pid ? ORDER(a->pid, b->pid) : strcmp(a->host, b->host);
}

static int by_track(const void *left, const void *right) {
    const struct track *a = left, *b = right;
    if (a->which != b->which)
        return ORDER(a->which, b->which);
    if (a->shown_pid != b->shown_pid)
        return ORDER(a->shown_pid, b->shown_pid);
    return a->device != b->device ? ORDER(a->device, b->device) : ORDER(a->kind, b->kind);
}

/* Does tree_add, and fails the trace's buffer if memory runs out. */
static void *insert(struct trace *trace, void **tree, const void *item, size_t size, tree_order *order) {
    void *copy = tree_add(tree, item, size, order);
    trace->buffer->failed |= copy == NULL;
    return copy;
}

struct trace *trace_begin(struct buffer *buffer) {
    struct trace *trace = calloc(1, sizeof *trace);
    if (trace != NULL) {
        trace->buffer = buffer;
        buffer_add_text(buffer, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    }
    return trace;
}

void trace_extend_launches(struct trace *trace, launch_fields_function *add_more) {
    trace->add_more = add_more;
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

/* Returns the pid that the trace shows for a process. The first call for a process adds the event that names it. */
static uint32_t process_of(struct trace *trace, const struct ring_identity *identity) {
    const struct traced_process *known = tree_find(trace->processes, identity, by_process);
    if (known != NULL)
        return known->shown_pid;
    const bool taken = (uint32_t)identity->pid >= SPARE_PID || tree_find(trace->pids, &identity->pid, by_pid) != NULL;
    const uint32_t pid = taken ? SPARE_PID + trace->process_count : (uint32_t)identity->pid;
    ++trace->process_count;
    insert(trace, &trace->processes, &(struct traced_process){*identity, pid}, sizeof *known, by_process);
    if (!taken)
        insert(trace, &trace->pids, &identity->pid, sizeof identity->pid, by_pid);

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

/* Two blocks on one SM have warps of the same index, whose spans overlap. Their slots differ, so each gets a track. */
static uint64_t warp_key(const struct entry *entry, const struct span_time *span) {
    return span->sm << 16 | entry->warp << 8 | span->slot;
}

/* Makes a new row for a track, and adds the event that names it. */
static struct slice_row add_row(struct trace *trace, struct track *track) {
    struct buffer *buffer = trace->buffer;
    begin_event(trace, "M", track->shown_pid, ++trace->tid_count);
    buffer_add_text(buffer, ",\"name\":\"thread_name\",\"args\":{\"name\":\"");
    if (track->device >= 0)
        digits_add_after(buffer, "GPU ", (uint32_t)track->device);
    else
        buffer_add_text(buffer, "host");
    if (track->kind == TRACK_WARP)
        buffer_printf(buffer, " SM %" PRIu64 " warp %" PRIu64 " (slot %" PRIu64 ")", track->which >> 16,
                      track->which >> 8 & 0xff, track->which & 0xff);
    else if (track->kind == TRACK_STREAM || (track->kind == TRACK_RECORDS && track->device < 0))
        digits_add_after(buffer, track->kind == TRACK_STREAM ? " stream " : " thread ", track->which);
    else
        buffer_add_text(buffer, track->kind == TRACK_GAPS ? " losses" : " records");
    if (++track->row_count > 1)
        digits_add_after(buffer, ", row ", track->row_count);
    buffer_add_text(buffer, "\"}}");
    if (track->kind == TRACK_WARP) { /* A viewer shows the warps in order, under the launches. */
        begin_event(trace, "M", track->shown_pid, trace->tid_count);
        digits_add_after(buffer, ",\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":", track->which + 1);
        buffer_add_text(buffer, "}}");
    }
    return (struct slice_row){.tid = trace->tid_count};
}

/* Finds a ring's track, or makes it with its first row. Returns NULL if memory ran out. */
static struct track *track_of(struct trace *trace, const struct ring *ring, enum track_kind kind, uint64_t which) {
    const struct track key = {
        .which = which, .shown_pid = process_of(trace, &ring->identity), .device = ring->identity.device, .kind = kind};
    struct track *track = tree_find(trace->tracks, &key, by_track);
    if (track != NULL)
        return track;
    track = insert(trace, &trace->tracks, &key, sizeof key, by_track);
    if (track != NULL)
        track->rows[0] = add_row(trace, track);
    return track;
}

/* Adds a slice to a row if it follows all the row's slices, or lies within the last one. */
static bool slice_row_take(struct slice_row *row, int64_t start_us, int64_t end_us) {
    if (start_us >= row->end_us)
        *row = (struct slice_row){row->tid, 1, end_us, start_us, end_us};
    else if (start_us >= row->last_start_us && end_us <= row->last_end_us && row->depth < MAX_DEPTH)
        *row = (struct slice_row){row->tid, row->depth + 1, row->end_us, start_us, end_us};
    else
        return false;
    return true;
}

/* Returns the tid of a row that takes the slice. Only a few rows are tried, so that each slice costs the same. */
static uint32_t place_slice(struct trace *trace, struct track *track, int64_t start_us, int64_t end_us) {
    size_t index = 0;
    for (; index < REUSED_ROWS && index < track->row_count; ++index)
        if (slice_row_take(&track->rows[index], start_us, end_us))
            return track->rows[index].tid;
    struct slice_row *row = &track->rows[index < REUSED_ROWS ? index : 1 + track->row_count % (REUSED_ROWS - 1)];
    *row = add_row(trace, track);
    slice_row_take(row, start_us, end_us);
    return row->tid;
}

/* Ends an event with its name, which is the record's message, and with the record itself. */
static void end_with_record(struct buffer *buffer, const struct devlog_record *record) {
    struct span_time span;
    buffer_add_text(buffer, ",\"name\":\"");
    const size_t start = buffer->size;
    (record_span(record, &span) ? message_add_formatted : message_add)(buffer, record);
    escape_json_from(buffer, start);
    buffer_add_text(buffer, "\",\"args\":");
    json_add_record(buffer, record);
    buffer_add_char(buffer, '}');
}

/* A warp's spans nest by themselves, as its scopes do, so they all go on one row. */
static void add_span(struct trace *trace, const struct devlog_record *record, const struct span_time *span) {
    const struct entry *entry = record->entry;
    const struct track *track = entry->ring->identity.device < 0
                                    ? track_of(trace, entry->ring, TRACK_RECORDS, entry->block[0])
                                    : track_of(trace, entry->ring, TRACK_WARP, warp_key(entry, span));
    if (track == NULL)
        return;
    /* Perfetto reads a time as a double. Rounding it here halves the error, which is then less than the time that a
     * warp takes to write a span, so neighbours don't overlap. */
    const int64_t start_ns = entry->time_ns > span->duration_ns ? entry->time_ns - span->duration_ns : 0;
    begin_event(trace, "X", track->shown_pid, track->rows[0].tid);
    add_microseconds(trace->buffer, ",\"ts\":",
                     (int64_t)(((uint64_t)start_ns + DOUBLE_STEP_NS / 2) / DOUBLE_STEP_NS * DOUBLE_STEP_NS));
    add_microseconds(trace->buffer, ",\"dur\":", span->duration_ns);
    buffer_add_text(trace->buffer, ",\"cat\":\"span\"");
    end_with_record(trace->buffer, record);
}

static void add_instant(struct trace *trace, const struct devlog_record *record, const struct track *track) {
    struct buffer *buffer = trace->buffer;
    begin_event(trace, "i", track->shown_pid, track->rows[0].tid);
    add_microseconds(buffer, ",\"ts\":", record->entry->time_ns);
    escape_add_json_after(buffer, ",\"s\":\"t\",\"cat\":", record->entry->site != NULL ? "record" : "loss");
    end_with_record(buffer, record);
}

static void add_counter(struct trace *trace, const struct entry *entry, uint32_t pid, uint64_t done) {
    struct buffer *buffer = trace->buffer;
    const int32_t device = entry->ring->identity.device;
    begin_event(trace, "C", pid, 0);
    add_microseconds(buffer, ",\"ts\":", entry->time_ns);
    escape_add_json_after(buffer, ",\"cat\":\"progress\",\"name\":", entry->site->format);
    if (device > 0) /* The id gives each GPU a counter of its own. */
        buffer_printf(buffer, ",\"id\":\"GPU %" PRId32 "\"", device);
    digits_add_after(buffer, ",\"args\":{\"done\":", done);
    buffer_add_text(buffer, "}}");
}

void trace_add_entry(struct trace *trace, const struct entry *entry) {
    if (entry->site != NULL && entry->site->kind == DEVLOG_SITE_PROGRESS) {
        struct bar_reading reading;
        for (struct devlog_record record = records_of(entry);
             record_next(&record) && message_read_bar(&record, &reading);)
            add_counter(trace, entry, process_of(trace, &entry->ring->identity), reading.done);
        return;
    }
    if (entry->site != NULL && entry->site->kind == DEVLOG_SITE_SPAN) {
        struct span_time span;
        for (struct devlog_record record = records_of(entry); record_next(&record) && record_span(&record, &span);)
            add_span(trace, &record, &span);
        return;
    }
    const bool by_thread = entry->site != NULL && entry->ring->identity.device < 0;
    const struct track *track =
        track_of(trace, entry->ring, entry->site != NULL ? TRACK_RECORDS : TRACK_GAPS, by_thread ? entry->block[0] : 0);
    if (track == NULL)
        return;
    if (entry->site == NULL) {
        add_instant(trace, &(struct devlog_record){entry, 0, 0}, track);
        return;
    }
    for (struct devlog_record record = records_of(entry); record_next(&record);)
        add_instant(trace, &record, track);
}

void trace_add_launch_fields(struct buffer *buffer, const struct launch *launch) {
    static const char *const states[] = {
        [LAUNCH_REFUSED] = "refused", [LAUNCH_CAPTURED] = "captured", [LAUNCH_UNTRACKED] = "untracked",
        [LAUNCH_QUEUED] = "queued",   [LAUNCH_RUNNING] = "running",   [LAUNCH_FINISHED] = "finished"};
    buffer_add_text(buffer, "\"launch\":");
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
}

void trace_add_launch(struct trace *trace, const struct ring *ring, const struct launch *launch) {
    struct buffer *buffer = trace->buffer;
    struct track *track = track_of(trace, ring, TRACK_STREAM, launch->stream);
    if (track == NULL)
        return;
    const bool ran = launch->state == LAUNCH_RUNNING || launch->state == LAUNCH_FINISHED;
    const int64_t known_ns = ran && launch->started_ns != 0 ? launch->started_ns : launch->queued_ns;
    const int64_t end_ns = launch->state == LAUNCH_RUNNING ? ring->header->state.alive_ns : launch->finished_ns;
    /* Times are whole microseconds. A reader's doubles would round a fraction, and make neighbours overlap. */
    const int64_t start_us = known_ns > 0 ? known_ns / NS_PER_US : 0;
    const int64_t end_us = end_ns / NS_PER_US > start_us ? end_ns / NS_PER_US : start_us;
    const uint32_t tid = ran ? place_slice(trace, track, start_us, end_us) : track->rows[0].tid;

    begin_event(trace, ran ? "X" : "i", track->shown_pid, tid);
    digits_add_after(buffer, ",\"ts\":", (uint64_t)start_us);
    if (ran)
        digits_add_after(buffer, ",\"dur\":", (uint64_t)(end_us - start_us));
    else
        buffer_add_text(buffer, ",\"s\":\"t\"");
    if (launch->is_graph && launch->name[0] == '\0')
        buffer_printf(buffer, ",\"name\":\"graph %" PRIu32 "\"", launch->graph);
    else
        escape_add_json_after(buffer, ",\"name\":", launch->name);
    buffer_add_text(buffer, ",\"cat\":\"launch\",\"args\":{");
    trace_add_launch_fields(buffer, launch);
    if (trace->add_more != NULL)
        trace->add_more(buffer, ring, launch);
    buffer_add_text(buffer, "}}");
}

void trace_end(struct trace *trace) {
    tree_free(trace->processes);
    tree_free(trace->pids);
    tree_free(trace->tracks);
    buffer_add_text(trace->buffer, "\n]}\n");
    free(trace);
}
