/* The ring folder and its processes, as the commands use them. */
#include "cli/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool shelf_open(struct shelf *shelf, bool create, struct problem *problem) {
    *shelf = (struct shelf){0};
    folder_choose(NULL, shelf->path);
    shelf->fd = folder_open(shelf->path, create, problem);
    if (shelf->fd < 0)
        return errno == ENOENT && !create;
    shelf_list(shelf);
    return true;
}

void shelf_list(struct shelf *shelf) {
    free(shelf->items);
    shelf->items = NULL;
    shelf->count = shelf->fd >= 0 ? folder_list(shelf->fd, &shelf->items) : 0;
}

void shelf_close(struct shelf *shelf) {
    if (shelf->fd >= 0)
        close(shelf->fd);
    free(shelf->items);
}

struct source *shelf_open_source(const struct shelf *shelf, const struct folder_item *item, struct problem *problem) {
    char path[sizeof shelf->path + sizeof item->name];
    (void)snprintf(path, sizeof path, "%s/%s", shelf->path, item->name);
    return source_open(path, problem);
}

int shelf_open_host_ring(const struct shelf *shelf, const struct folder_item *item) {
    char path[sizeof item->name + sizeof PROCESS_HOST_RING];
    (void)snprintf(path, sizeof path, "%s/" PROCESS_HOST_RING, item->name);
    return openat(shelf->fd, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

bool shelf_identify(const struct shelf *shelf, const struct folder_item *item, struct ring_identity *identity) {
    const int fd = shelf_open_host_ring(shelf, item);
    if (fd < 0)
        return false;
    const bool whole =
        pread(fd, identity, sizeof *identity, offsetof(struct ring_header, identity)) == sizeof *identity;
    close(fd);
    identity->job[sizeof identity->job - 1] = identity->run[sizeof identity->run - 1] = '\0';
    return whole;
}

void shelf_add_job(const struct shelf *shelf, const char *job, struct merge *merge) {
    for (size_t i = 0; job[0] != '\0' && i < shelf->count; i++) {
        const struct folder_item *item = &shelf->items[i];
        struct ring_identity identity;
        if (merge_has_process(merge, item->pid, item->start_ns) || !shelf_identify(shelf, item, &identity) ||
            strcmp(identity.job, job) != 0)
            continue;
        struct problem ignored;
        struct source *source = shelf_open_source(shelf, item, &ignored);
        if (source != NULL)
            merge_add(merge, source, &ignored);
    }
}
