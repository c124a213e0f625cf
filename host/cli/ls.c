/* devlog ls: lists the processes in the ring folder. */
#include "base/clock.h"
#include "base/escape.h"
#include "cli/command.h"
#include "cli/process_list.h"
#include "cli/say.h"
#include "render/text.h"
#include "report/conclusion.h"

#include <stdio.h>

#define COLUMNS "%-8s %-5s %-11s %-14s %-7s "

static void describe_state(struct process *process, char *text, size_t size) {
    struct findings findings;
    findings_gather(&findings, process, NULL, 0);
    if (findings.failed)
        (void)snprintf(text, size, "?");
    else if (findings.outcome == OUTCOME_EXITED && findings.exit_status != 0)
        (void)snprintf(text, size, "exited %d", findings.exit_status);
    else
        (void)snprintf(text, size, "%s", outcome_name(findings.outcome));
    findings_free(&findings);
}

static void add_row(struct buffer *table, const struct process_list *list, const struct ring_dir_item *item) {
    char pid[16], rank[16] = "-", state[24], size[32];
    struct problem problem;
    struct source *source = process_list_open_source(list, item, &problem);
    const struct ring_identity *identity = source != NULL ? source_identity(source) : NULL;
    (void)snprintf(pid, sizeof pid, "%d", item->pid);
    (void)snprintf(state, sizeof state, "%s", item->alive ? "starting" : "unreadable");
    (void)snprintf(size, sizeof size, "%.1fM", (double)item->bytes / (1 << 20));
    if (identity != NULL)
        describe_state(source_process(source), state, sizeof state);
    if (identity != NULL && identity->rank >= 0)
        (void)snprintf(rank, sizeof rank, "%d", identity->rank);

    struct buffer age = {0};
    const int64_t now_ns = clock_wall_ns();
    text_add_duration(&age, item->start_ns >= 0 && item->start_ns < now_ns ? now_ns - item->start_ns : 0);
    buffer_printf(table, COLUMNS, pid, rank, state, buffer_text(&age), size);
    const char *last = identity != NULL ? identity->command : item->alive ? "-" : problem.text;
    escape_add_text(table, last, strlen(last));
    buffer_add_char(table, '\n');
    buffer_free(&age);
    source_close(source);
}

static int list(const struct options *options) {
    (void)options;
    struct process_list list;
    struct problem problem;
    int status = STATUS_FINE;
    if (!process_list_open(&list, false, &problem)) {
        status = say_problem(&problem);
    } else if (list.count == 0) {
        say("there is no process in %s", list.path);
    } else {
        struct buffer table = {0};
        buffer_printf(&table, COLUMNS "COMMAND\n", "PID", "RANK", "STATE", "AGE", "SIZE");
        for (size_t i = 0; i < list.count; i++)
            add_row(&table, &list, &list.items[i]);
        status = output_and_free(&table);
    }
    process_list_close(&list);
    return status;
}

const struct command command_ls = {
    .name = "ls",
    .operands = "",
    .summary = "list the processes that have rings",
    .description = "Lists the live and dead processes in the ring folder, oldest first.\n",
    .examples = "  devlog ls\n"
                "  DEVLOG_DIR=/dev/shm/job17 devlog ls\n",
    .run = list,
};
