/* devlog clean: removes the rings of dead processes. */
#include "cli/command.h"
#include "cli/process_list.h"
#include "cli/say.h"

#include <errno.h>

static const char *processes(size_t count) {
    return count == 1 ? "process" : "processes";
}

static int remove_dead(const struct process_list *list) {
    size_t removed = 0, alive = 0;
    uint64_t bytes = 0;
    int status = STATUS_FINE;
    for (size_t i = 0; i < list->count; i++) {
        const struct ring_dir_item *item = &list->items[i];
        if (item->alive) {
            alive++;
        } else if (ring_dir_remove(list->fd, item->name)) {
            removed++;
            bytes += item->bytes;
        } else if (errno != ENOENT) {
            say("can't remove %s/%s: %s", list->path, item->name, strerror(errno));
            status = STATUS_FAILED;
        }
    }
    struct buffer line = {0};
    buffer_printf(&line, "Removed %zu dead %s (%.1fM).", removed, processes(removed), (double)bytes / (1 << 20));
    if (alive > 0)
        buffer_printf(&line, " Kept %zu live %s.", alive, processes(alive));
    buffer_add_char(&line, '\n');
    return output_and_free(&line) == STATUS_FINE ? status : STATUS_FAILED;
}

static int clean(const struct options *options) {
    (void)options;
    struct process_list list;
    struct problem problem;
    const int status = process_list_open(&list, false, &problem) ? remove_dead(&list) : say_problem(&problem);
    process_list_close(&list);
    return status;
}

const struct command command_clean = {
    .name = "clean",
    .operands = "",
    .summary = "remove the rings of dead processes",
    .description = "Removes the rings of every dead process from the ring folder. It leaves live\n"
                   "processes, and archives, alone.\n",
    .examples = "  devlog save 4121 crash.dlog && devlog clean\n",
    .run = clean,
};
