/* Reads sources as the command does. Each input runs only one command, and the fuzzer's search reaches them all. */
#include "exercise.h"

#include "archive/writer.h"
#include "base/clock.h"
#include "reader/backlog.h"
#include "reader/launch_stream.h"
#include "render/filter.h"
#include "render/json.h"
#include "render/printer.h"
#include "render/trace.h"
#include "report/report.h"
#include "ring/area.h"
#include "ring/sections.h"

#include <sys/mman.h>
#include <unistd.h>

enum command { DUMP_TEXT, DUMP_JSON, DUMP_TRACE, TAIL, REPORT_TEXT, REPORT_JSON, TOP, STALL, COMMANDS };

struct listing {
    struct printer_options options;
    struct printer *printer;
    struct trace *trace;
    struct launch_stream launches;
    size_t lines; /* How many lines it should print, if it folds none and draws no bars. */
};

static struct buffer output;
static int64_t clock_ns, tick_ns;

void exercise_set_clock(uint32_t choices) {
    clock_ns = SAMPLE_TIME_NS;
    tick_ns = choices / COMMANDS % 2 == 0 ? 300 * NS_PER_US : 600 * NS_PER_MS;
}

int exercise_clock_gettime(clockid_t which, struct timespec *time) {
    (void)which;
    clock_ns += tick_ns;
    *time = (struct timespec){clock_ns / NS_PER_S, clock_ns % NS_PER_S};
    return 0;
}

void exercise_open(struct merge *merge, const struct path *path) {
    struct problem problem;
    struct source *source = source_open(path->text, &problem);
    if (source != NULL)
        merge_add(merge, source, &problem);
}

/* A copy of `entry` with only a few lanes, which are as good as all, and far quicker. */
static struct entry thinned(const struct entry *entry) {
    struct entry thin = *entry;
    thin.shown &= (thin.shown & -thin.shown) | 0x80000006U;
    return thin;
}

static void show(const struct entry *entry, void *user) {
    struct listing *listing = user;
    listing->lines += entry->site != NULL ? (size_t)__builtin_popcount(entry->shown) : 1;
    if (listing->trace != NULL)
        trace_add_entry(listing->trace, entry);
    else
        REQUIRE(printer_write(listing->printer, entry, 1) == 0);
}

static void show_launch(const struct ring *ring, const struct launch *launch, void *user) {
    trace_add_launch(((struct listing *)user)->trace, ring, launch);
}

static void collect_launches(struct process *process, void *user) {
    launch_stream_collect(&((struct listing *)user)->launches, process);
}

static void open_listing(struct listing *listing, struct merge *merge, enum command command, uint32_t style) {
    *listing = (struct listing){.launches = {.each = show_launch, .user = listing}};
    if (command == DUMP_TRACE) {
        listing->trace = trace_begin(&output);
        for (size_t i = 0; i < merge->count; ++i)
            source_watch_tables(merge->sources[i], collect_launches, listing);
        return;
    }
    struct printer_options *options = &listing->options;
    *options = printer_defaults(memfd_create("output", 0));
    options->json = command == DUMP_JSON;
    options->color = options->fold = command == TAIL && style % 2 == 1;
    options->progress = command != TAIL ? PROGRESS_EVERY_LINE : options->color ? PROGRESS_BARS : PROGRESS_OCCASIONAL;
    listing->printer = printer_open(options);
    printer_set_labels(listing->printer, merge->count > 1, style / 2 % 2 == 1);
}

static void close_listing(struct listing *listing) {
    if (listing->trace != NULL) {
        launch_stream_finish(&listing->launches);
        trace_end(listing->trace);
        REQUIRE(check_json(&output) == 1);
        return;
    }
    const struct printer_options *options = &listing->options;
    printer_close(listing->printer);
    const size_t size = (size_t)lseek(options->fd, 0, SEEK_CUR);
    REQUIRE(pread(options->fd, buffer_reserve(&output, size), size, 0) == (ssize_t)size);
    output.size = size;
    close(options->fd);
    REQUIRE(!options->json || check_json(&output) == listing->lines);
    REQUIRE(options->color || check_text(&output).lines == listing->lines || options->progress != PROGRESS_EVERY_LINE);
}

static struct filter choose_filter(uint32_t choice) {
    static const char *const files[] = {"scatter.cu", "/home/src/scatter.cu", "ter.cu"};
    struct filter filter = FILTER_ALL;
    struct filter_range *const ranges[] = {&filter.line, &filter.launch, filter.block, filter.thread};
    const uint32_t value = choice / 16;
    if (choice % 16 >= 12)
        *ranges[choice % 4] = (struct filter_range){true, value / 4, value};
    filter.level = choice % 16 == 11 ? DEVLOG_LEVEL_WARN : 0;
    filter.text = choice % 16 == 10 ? "1" : NULL;
    filter.file = choice % 16 == 9 ? files[value % 3] : NULL;
    filter.file_bytes = filter.file != NULL ? strlen(filter.file) : 0;
    filter.since_ns = choice % 16 == 8 ? SAMPLE_TIME_NS - (INT64_C(1) << value * 2) : INT64_MIN;
    return filter;
}

/* Returns NULL at the end. A followed process is killed once it has nothing more to give. */
static const struct entry *next_entry(struct merge *merge, struct made *made, struct totals *totals) {
    const struct entry *entry = merge_next(merge);
    for (unsigned turn = 0; entry == NULL && !merge_ended(merge); ++turn) {
        REQUIRE(turn < 4);
        if (turn == 2)
            made_kill(made);
        merge_refresh(merge, turn == 0 ? RING_HEADER : RING_JOURNAL);
        entry = merge_next(merge);
    }
    if (entry != NULL)
        *(entry->site != NULL ? &totals->stored : &totals->lost) += entry->count;
    return entry;
}

static void list(struct merge *merge, uint32_t choices, struct made *made, struct totals *totals) {
    static struct buffer scratch;
    struct listing listing;
    struct problem problem;
    const uint32_t last = choices >> 24;
    const struct filter filter = choose_filter(choices >> 16 & 0xff);
    struct backlog *backlog = last >= 240 ? backlog_open(last - 240) : NULL;
    open_listing(&listing, merge, choices % COMMANDS, choices >> 8);
    for (const struct entry *entry; (entry = next_entry(merge, made, totals)) != NULL;) {
        struct entry chosen = thinned(entry);
        if (!filter_apply(&filter, &chosen, &scratch))
            continue;
        if (backlog != NULL)
            REQUIRE(backlog_add(backlog, &chosen, &problem));
        else
            show(&chosen, &listing);
    }
    REQUIRE(backlog == NULL || backlog_replay(backlog, show, &listing, &problem));
    backlog_close(backlog);
    close_listing(&listing);
}

static void report_on(struct merge *merge, uint32_t choices, struct made *made, struct totals *totals) {
    const enum command command = choices % COMMANDS;
    const unsigned width = choices >> 8 & 0xff, height = choices >> 16 & 0x3f;
    struct report *report = report_open();
    for (const struct entry *entry; (entry = next_entry(merge, made, totals)) != NULL;)
        report_feed(report, entry);
    for (size_t i = 0; i < merge->count; ++i)
        report_include(report, source_process(merge->sources[i]));
    struct process *first = merge->count > 0 ? source_process(merge->sources[0]) : NULL;
    const int64_t now_ns = merge_now_ns(merge);
    if (command == REPORT_JSON) {
        report_add_json(&output, report, now_ns);
        REQUIRE(check_json(&output) == 1);
    } else if (command == TOP) {
        report_add_snapshot(&output, report, now_ns, width, height);
        const struct extent extent = check_text(&output);
        REQUIRE((width == 0 || extent.columns <= width) && (height == 0 || extent.lines <= height));
    } else {
        if (command == STALL && first != NULL && first->folder_fd >= 0 && report_is_due(first) == (width % 2 == 0))
            report_add_stall(&output, first, choices);
        else
            report_add_text(&output, report, now_ns);
        REQUIRE(check_text(&output).columns <= 160);
    }
    report_close(report);
}

struct area_check {
    const struct ring *ring;
    uint8_t piece[4096];
};

static void check_piece(uint64_t position, size_t size, void *user) {
    const struct area_check *check = user;
    uint8_t again[sizeof check->piece];
    REQUIRE(ring_area_read(check->ring, position + 1, again, size - 1) || size == 1);
    REQUIRE(memcmp(again, check->piece + 1, size - 1) == 0);
}

/* Touches both ends of every section, for the sanitizers to check, and reads the area in two ways that must agree. */
static void check_sections_and_area(const struct ring *ring) {
    struct ring_section section;
    for (uint32_t i = 0; i < ring->geometry.section_count; ++i) {
        size_t size = 0;
        const volatile uint8_t *bytes =
            ring_section_at(ring, i, &section) ? ring_section(ring, section.kind, &size) : NULL;
        if (size > 0)
            (void)(bytes[0] + bytes[size - 1]);
    }
    struct area_check check = {.ring = ring};
    ring_area_visit(ring, &(uint64_t){0}, check.piece, sizeof check.piece, check_piece, &check);
}

struct totals exercise_command(struct merge *merge, uint32_t choices, struct made *made) {
    struct totals totals = {0};
    struct problem problem;
    output.size = 0;
    for (size_t i = 0; i < merge->count && choices % COMMANDS == TAIL; ++i)
        source_follow(merge->sources[i]);
    (choices % COMMANDS <= TAIL ? list : report_on)(merge, choices, made, &totals);
    for (size_t i = 0; i < merge->count; ++i) {
        const struct process *process = source_process(merge->sources[i]);
        totals.damaged |= source_damage(merge->sources[i], &problem);
        for (size_t r = 0; r < process->ring_count; ++r)
            check_sections_and_area(process->rings[r]);
    }
    return totals;
}

static void save_tables(struct process *process, void *writer) {
    struct problem problem;
    for (size_t i = 0; writer != NULL && i < process->ring_count; ++i)
        REQUIRE(archive_save_tables(writer, process->rings[i], RING_EVERYTHING, &problem));
}

static void save_unknown(uint32_t kind, const struct buffer *payload, void *writer) {
    struct problem problem;
    REQUIRE(writer == NULL || archive_add_unknown(writer, kind, payload, &problem));
}

void exercise_save(struct source *source, const struct path *path, struct buffer *reported) {
    struct problem problem;
    struct archive_writer *writer = path != NULL ? archive_create(path->text, NULL, &problem) : NULL;
    struct report *report = report_open();
    REQUIRE(path == NULL || writer != NULL);
    save_tables(source_process(source), writer);
    source_watch_tables(source, save_tables, writer);
    source_watch_unknown(source, save_unknown, writer);
    unsigned count = 0;
    for (const struct entry *entry; (entry = source_peek(source)) != NULL; source_advance(source)) {
        REQUIRE(writer == NULL ||
                (archive_add(writer, entry, 1, &problem) && (++count % 6 != 0 || archive_commit(writer, &problem))));
        report_feed(report, entry);
        const struct entry thin = thinned(entry);
        struct devlog_record record = records_of(&thin);
        for (bool is_loss = entry->site == NULL; reported != NULL && (is_loss || record_next(&record)); is_loss = false)
            json_add_record(reported, &record);
    }
    REQUIRE(writer == NULL || archive_close(writer, !source_process(source)->alive, &problem));
    report_include(report, source_process(source));
    if (reported != NULL)
        report_add_json(reported, report, SAMPLE_TIME_NS);
    report_close(report);
}
