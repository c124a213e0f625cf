/* Filters entries, and writes them to standard output in the chosen format. `dump` and `tail` share it. */
#include "cli/listing.h"

#include "cli/command.h"
#include "cli/launch_lines.h"
#include "cli/say.h"
#include "cli/stale_build.h"
#include "reader/backlog.h"
#include "reader/launch_stream.h"
#include "render/printer.h"
#include "render/trace.h"
#include "report/origin_views.h"
#include "ring/batch.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define TRACE_WRITE_BYTES (256U << 10)

struct listing {
    struct merge *merge;
    struct filter filter;
    struct buffer scratch;
    struct backlog *backlog;
    int error;      /* The errno of a failed write to standard output, or 0. */
    bool failed;    /* Something else went wrong, which has been said. */
    bool any_entry; /* The sources gave an entry, whether or not it passed the filter. */

    struct pool *pool;
    struct printer *printer;
    struct batch *batch;
    struct launch_lines *launch_lines;

    struct trace *trace;
    struct buffer trace_text;
    struct launch_stream launches;
};

static bool is_well(const struct listing *listing) {
    return listing->error == 0 && !listing->failed;
}

static void write_trace(struct listing *listing, size_t least_bytes) {
    if (listing->error == 0 && (listing->trace_text.size >= least_bytes || listing->trace_text.failed))
        listing->error = write_buffer(STDOUT_FILENO, &listing->trace_text);
}

static void trace_launch(const struct ring *ring, const struct launch *launch, void *user) {
    struct listing *listing = user;
    if (listing->error != 0 || !launch_passes(&listing->filter, launch))
        return;
    trace_add_launch(listing->trace, ring, launch);
    write_trace(listing, TRACE_WRITE_BYTES);
}

static void collect_launches(struct process *process, void *user) {
    launch_stream_collect(&((struct listing *)user)->launches, process);
}

static bool open_trace(struct listing *listing) {
    listing->trace = trace_begin(&listing->trace_text);
    listing->launches = (struct launch_stream){.each = trace_launch, .user = listing};
    for (size_t i = 0; i < listing->merge->count; i++)
        source_watch_tables(listing->merge->sources[i], collect_launches, listing);
    if (listing->trace != NULL)
        trace_extend_launches(listing->trace, origin_add_brief_json);
    return listing->trace != NULL;
}

static bool open_printer(struct listing *listing, const struct options *options, bool live) {
    struct printer_options style = printer_defaults(STDOUT_FILENO);
    style.json = options->output == OUTPUT_JSON;
    if (options->color != COLOR_AUTO)
        style.color = options->color == COLOR_ALWAYS;
    if (!live || style.json)
        style.progress = PROGRESS_EVERY_LINE;
    style.pool = listing->pool = pool_create();
    listing->printer = printer_open(&style);
    listing->batch = malloc(sizeof *listing->batch);
    if (listing->batch != NULL)
        batch_clear(listing->batch);
    return listing->printer != NULL && listing->batch != NULL;
}

static void free_listing(struct listing *listing) {
    if (listing->printer != NULL)
        printer_close(listing->printer);
    pool_destroy(listing->pool);
    backlog_close(listing->backlog);
    launch_lines_free(listing->launch_lines);
    buffer_free(&listing->scratch);
    buffer_free(&listing->trace_text);
    free(listing->batch);
    free(listing);
}

struct listing *listing_open(const struct options *options, struct merge *merge, bool live) {
    struct listing *listing = malloc(sizeof *listing);
    if (listing != NULL) {
        *listing = (struct listing){.merge = merge, .filter = options_filter(options, merge)};
        const bool holds_back = options_have(options, OPTION_LAST);
        listing->backlog = holds_back ? backlog_open(options->last) : NULL;
        if ((!holds_back || listing->backlog != NULL) &&
            (options->output == OUTPUT_TRACE ? open_trace(listing) : open_printer(listing, options, live)))
            return listing;
        free_listing(listing);
    }
    say("out of memory");
    return NULL;
}

bool listing_add_launches(struct listing *listing, struct merge *merge, const struct options *options) {
    listing->launch_lines = launch_lines_gather(merge, options, &listing->filter);
    listing->failed |= listing->launch_lines == NULL;
    return is_well(listing);
}

bool listing_flush(struct listing *listing) {
    if (listing->trace != NULL) {
        write_trace(listing, 0);
    } else if (listing->error == 0 && listing->batch->count == 0) {
        printer_idle(listing->printer);
    } else if (listing->error == 0) {
        const struct text_style labels = merge_labels(listing->merge);
        printer_set_labels(listing->printer, labels.label_process, labels.label_device);
        listing->error = printer_write(listing->printer, listing->batch->entries, listing->batch->count);
        batch_clear(listing->batch);
    }
    return is_well(listing);
}

static void show_launches(struct listing *listing, int64_t time_ns) {
    if (listing->launch_lines != NULL && launch_lines_are_due(listing->launch_lines, time_ns) && listing_flush(listing))
        listing->error = launch_lines_write(listing->launch_lines, time_ns);
}

static void show(const struct entry *entry, void *user) {
    struct listing *listing = user;
    if (listing->error != 0)
        return;
    if (listing->trace != NULL) {
        trace_add_entry(listing->trace, entry);
        write_trace(listing, TRACE_WRITE_BYTES);
        return;
    }
    show_launches(listing, entry->time_ns);
    batch_add(listing->batch, entry);
    if (batch_full(listing->batch))
        listing_flush(listing);
}

bool listing_add(struct listing *listing, const struct entry *entry) {
    struct entry chosen = *entry;
    struct problem problem;
    listing->any_entry = true;
    if (!filter_apply(&listing->filter, &chosen, &listing->scratch))
        return is_well(listing);
    if (listing->backlog == NULL)
        show(&chosen, listing);
    else if (!backlog_add(listing->backlog, &chosen, &problem))
        listing->failed = say_problem(&problem);
    return is_well(listing);
}

bool listing_release(struct listing *listing) {
    struct problem problem;
    if (listing->backlog != NULL && is_well(listing) && !backlog_replay(listing->backlog, show, listing, &problem))
        listing->failed = say_problem(&problem);
    backlog_close(listing->backlog);
    listing->backlog = NULL;
    return is_well(listing);
}

int listing_close(struct listing *listing) {
    listing_release(listing);
    if (listing->trace != NULL) {
        launch_stream_finish(&listing->launches);
        trace_end(listing->trace);
    }
    show_launches(listing, INT64_MAX);
    listing_flush(listing);
    if (listing->error == 0 && (listing->launches.out_of_memory || listing->scratch.failed))
        listing->error = ENOMEM;
    struct problem problem;
    if (listing->error == 0 && launch_stream_missing(&listing->launches, &problem))
        say_problem(&problem);
    if (!listing->any_entry && listing->printer != NULL && is_well(listing))
        stale_build_warn(listing->merge);
    const int status = listing->failed ? STATUS_FAILED : output_status(listing->error);
    free_listing(listing);
    return status;
}
