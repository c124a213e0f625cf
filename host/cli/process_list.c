/* The ring folder and its processes, as the commands use them. */
#include "cli/process_list.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool process_list_open(struct process_list *list, bool create, struct problem *problem) {
    *list = (struct process_list){0};
    ring_dir_choose(NULL, list->path);
    list->fd = ring_dir_open(list->path, create, problem);
    if (list->fd < 0)
        return errno == ENOENT && !create;
    process_list_refresh(list);
    return true;
}

void process_list_refresh(struct process_list *list) {
    free(list->items);
    list->items = NULL;
    list->count = list->fd >= 0 ? ring_dir_list(list->fd, &list->items) : 0;
}

void process_list_close(struct process_list *list) {
    if (list->fd >= 0)
        close(list->fd);
    free(list->items);
}

struct source *process_list_open_source(const struct process_list *list, const struct ring_dir_item *item,
                                        struct problem *problem) {
    char path[sizeof list->path + sizeof item->name];
    (void)snprintf(path, sizeof path, "%s/%s", list->path, item->name);
    return source_open(path, problem);
}

bool process_list_identify(const struct process_list *list, const struct ring_dir_item *item,
                           struct ring_identity *identity) {
    const int fd = ring_dir_open_host_ring(list->fd, item->name, O_RDONLY);
    if (fd < 0)
        return false;
    struct ring_state state;
    const bool whole = ring_dir_read_head(fd, identity, &state);
    close(fd);
    return whole;
}

void process_list_add_job(const struct process_list *list, const char *job, struct merge *merge) {
    for (size_t i = 0; job[0] != '\0' && i < list->count; i++) {
        const struct ring_dir_item *item = &list->items[i];
        struct ring_identity identity;
        if (merge_has_process(merge, item->pid, item->start_ns) || !process_list_identify(list, item, &identity) ||
            strcmp(identity.job, job) != 0)
            continue;
        struct problem ignored;
        struct source *source = process_list_open_source(list, item, &ignored);
        if (source != NULL)
            merge_add(merge, source, &ignored);
    }
}
