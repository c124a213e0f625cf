/* devlog top: one live screen, or one snapshot into a pipe. */
#include "base/clock.h"
#include "cli/command.h"
#include "cli/reporting.h"
#include "cli/say.h"
#include "cli/screen.h"
#include "cli/selection.h"

#include <unistd.h>

#define FRAME_NS (500 * NS_PER_MS)
#define IDLE_MS 10
#define ENTRIES_A_TURN 4096U /* After this many entries, top looks at the keyboard. */

static int print_snapshot(struct merge *merge, struct report *report) {
    struct buffer lines = {0};
    reporting_include(report, merge);
    report_add_snapshot(&lines, report, merge_now_ns(merge), 0, 0);
    return output_and_free(&lines);
}

static int draw(struct merge *merge, struct report *report) {
    unsigned width, height;
    screen_size(&width, &height);
    struct buffer lines = {0};
    reporting_include(report, merge);
    report_add_snapshot(&lines, report, merge_now_ns(merge), width, height);
    const int error = screen_draw(&lines);
    buffer_free(&lines);
    return error;
}

static int watch(struct selection *selection, struct report *report) {
    struct merge *merge = &selection->merge;
    int64_t drawn_ns = clock_steady_ns() - FRAME_NS;
    bool ended = false;
    int error = 0;
    screen_enter();
    while (error == 0) {
        const struct entry *entry = NULL;
        size_t count = 0;
        for (; count < ENTRIES_A_TURN && (entry = merge_next(merge)) != NULL; count++)
            report_feed(report, entry);
        ended = entry == NULL && selection_ended(selection);
        const enum screen_event event = ended ? SCREEN_QUIT : screen_wait(count < ENTRIES_A_TURN ? IDLE_MS : 0);
        if (event == SCREEN_QUIT)
            break;
        const bool due = event == SCREEN_REDRAW || clock_steady_ns() - drawn_ns >= FRAME_NS;
        selection_refresh(selection, due ? RING_EVERYTHING : RING_HEADER);
        if (due) {
            error = draw(merge, report);
            drawn_ns = clock_steady_ns();
        }
    }
    screen_leave();
    return output_status(ended && merge->count > 0 ? reporting_write(STDOUT_FILENO, report, merge, false) : error);
}

static int top(const struct options *options) {
    const bool live = screen_is_possible();
    struct selection selection;
    struct report *report = NULL;
    int status = STATUS_FAILED;
    if (selection_open(&selection, options->operands, options->operand_count, live ? SELECT_FOLLOW : SELECT_RINGS))
        report = live ? reporting_open() : reporting_read(&selection.merge);
    if (report != NULL) {
        status = live ? watch(&selection, report) : print_snapshot(&selection.merge, report);
        status = selection_status(&selection, status);
        report_close(report);
    }
    selection_close(&selection);
    return status;
}

const struct command command_top = {
    .name = "top",
    .operands = "[SOURCE...]",
    .most_operands = ANY_NUMBER,
    .summary = "watch launches, progress and warps on one live screen",
    .description = "Shows launches in flight, progress bars, warps by mark, the rate of records and\n"
                   "the time since anything moved. Press q to leave. When the process ends, it\n"
                   "prints the report. Into a pipe it prints one plain snapshot.\n",
    .examples = "  devlog top\n"
                "  devlog top 4121 > snapshot.txt\n",
    .run = top,
};
