/* The launches of `devlog dump --launches`, as lines in order of time. */
#include "cli/launch_lines.h"

#include "base/escape.h"
#include "cli/say.h"
#include "reader/launch_stream.h"
#include "render/json.h"
#include "render/trace.h"
#include "report/origin_views.h"
#include "report/phrases.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WRITE_BYTES (256U << 10)

struct stored_line {
    int64_t time_ns;
    uint64_t offset;
    size_t bytes;
};

struct launch_lines {
    struct merge *merge;
    const struct filter *filter;
    bool is_json;
    struct launch_stream stream;
    FILE *file;
    uint64_t file_bytes;
    struct buffer text;
    struct buffer index; /* Array of struct stored_line. */
    size_t next;
};

bool launch_passes(const struct filter *filter, const struct launch *launch) {
    const int64_t end_ns = launch->state == LAUNCH_RUNNING || launch->state == LAUNCH_QUEUED ? INT64_MAX
                           : launch->finished_ns != 0                                        ? launch->finished_ns
                                                                                             : launch->queued_ns;
    return launch->queued_ns <= filter->until_ns && end_ns >= filter->since_ns &&
           (!filter->launch.given || (launch->number >= filter->launch.first && launch->number <= filter->launch.last));
}

struct text_style merge_labels(const struct merge *merge) {
    int32_t first_device = -1;
    bool several_devices = false;
    for (size_t i = 0; i < merge->count; i++) {
        const struct process *process = source_process(merge->sources[i]);
        for (size_t r = 0; r < process->ring_count; r++) {
            const int32_t device = process->rings[r]->identity.device;
            first_device = first_device < 0 ? device : first_device;
            several_devices |= device >= 0 && device != first_device;
        }
    }
    return (struct text_style){.label_process = merge->count > 1,
                               .label_device = several_devices || (merge->count > 1 && first_device >= 0)};
}

static void add_json(struct buffer *out, const struct ring *ring, const struct launch *launch) {
    buffer_add_text(out, "{\"kind\":\"launch\"");
    json_add_source(out, ring, launch->queued_ns);
    escape_add_json_after(out, ",\"name\":", launch->name);
    buffer_add_char(out, ',');
    trace_add_launch_fields(out, launch);
    origin_add_json(out, ring, launch);
    buffer_add_char(out, '}');
}

static void add_text(struct buffer *out, const struct ring *ring, const struct launch *launch,
                     struct text_style style) {
    text_add_time(out, launch->queued_ns);
    text_add_labels(out, ring, &style);
    phrase_add_launch(out, launch);
    origin_add_caller(out, ring, launch);
    if (launch->state == LAUNCH_REFUSED) {
        buffer_add_text(out, "  never ran: ");
        phrase_add_text(out, launch->reason, SIZE_MAX);
    }
}

static void store(const struct ring *ring, const struct launch *launch, void *user) {
    struct launch_lines *lines = user;
    if (!launch_passes(lines->filter, launch))
        return;
    lines->text.size = 0;
    if (lines->is_json)
        add_json(&lines->text, ring, launch);
    else
        add_text(&lines->text, ring, launch, merge_labels(lines->merge));
    buffer_add_char(&lines->text, '\n');
    const struct stored_line line = {launch->queued_ns, lines->file_bytes, lines->text.size};
    buffer_add(&lines->index, &line, sizeof line);
    lines->file_bytes += lines->text.failed ? 0 : fwrite(lines->text.bytes, 1, line.bytes, lines->file);
}

static void collect(struct process *process, void *user) {
    launch_stream_collect(&((struct launch_lines *)user)->stream, process);
}

static int by_time(const void *left, const void *right) {
    const struct stored_line *a = left, *b = right;
    return a->time_ns != b->time_ns ? ORDER(a->time_ns, b->time_ns) : ORDER(a->offset, b->offset);
}

static bool read_all(struct launch_lines *lines) {
    lines->stream = (struct launch_stream){.each = store, .user = lines};
    for (size_t i = 0; i < lines->merge->count; i++)
        source_watch_tables(lines->merge->sources[i], collect, lines);
    while (merge_next(lines->merge) != NULL) {
    }
    launch_stream_finish(&lines->stream);
    if (fflush(lines->file) != 0 || ferror(lines->file) != 0)
        return false;
    errno = ENOMEM;
    return !lines->text.failed && !lines->index.failed && !lines->stream.out_of_memory;
}

struct launch_lines *launch_lines_gather(struct merge *merge, const struct options *options,
                                         const struct filter *filter) {
    struct launch_lines *lines = malloc(sizeof *lines);
    if (lines != NULL)
        *lines = (struct launch_lines){merge, filter, options->output == OUTPUT_JSON, .file = tmpfile()};
    if (lines == NULL || lines->file == NULL || !read_all(lines)) {
        say("can't hold the launches in %s: %s; ask for fewer with --launch or --since", P_tmpdir, strerror(errno));
        launch_lines_free(lines);
        return NULL;
    }
    struct problem problem;
    if (launch_stream_missing(&lines->stream, &problem))
        say_problem(&problem);
    const size_t count = ITEM_COUNT(struct stored_line, lines->index);
    if (count > 0)
        qsort(lines->index.bytes, count, sizeof(struct stored_line), by_time);
    lines->next = options_have(options, OPTION_LAST) && count > options->last ? count - options->last : 0;
    lines->text.size = 0;
    return lines;
}

bool launch_lines_are_due(const struct launch_lines *lines, int64_t time_ns) {
    return lines->next < ITEM_COUNT(struct stored_line, lines->index) &&
           ITEMS(struct stored_line, lines->index)[lines->next].time_ns <= time_ns;
}

int launch_lines_write(struct launch_lines *lines, int64_t time_ns) {
    int error = 0;
    while (error == 0 && launch_lines_are_due(lines, time_ns)) {
        const struct stored_line line = ITEMS(struct stored_line, lines->index)[lines->next++];
        char *to = buffer_reserve(&lines->text, line.bytes);
        if (to == NULL || pread(fileno(lines->file), to, line.bytes, (off_t)line.offset) != (ssize_t)line.bytes)
            return to == NULL ? ENOMEM : EIO;
        lines->text.size += line.bytes;
        if (lines->text.size >= WRITE_BYTES || !launch_lines_are_due(lines, time_ns))
            error = write_buffer(STDOUT_FILENO, &lines->text);
    }
    return error;
}

void launch_lines_free(struct launch_lines *lines) {
    if (lines == NULL)
        return;
    if (lines->file != NULL)
        (void)fclose(lines->file);
    buffer_free(&lines->text);
    buffer_free(&lines->index);
    free(lines);
}
