/* Reads rings and archives for devlog.read. */
#include "python/dataset.h"

#include "cli/process_list.h"
#include "render/json.h"

#include <stdlib.h>

#define LINES_BYTES (256U << 10)

struct dataset *dataset_open(void) {
    return calloc(1, sizeof(struct dataset));
}

void dataset_close(struct dataset *dataset) {
    merge_close(&dataset->merge);
    buffer_free(&dataset->lines);
    free(dataset);
}

/* Takes a source, or NULL if it could not be opened. `list` is the ring folder, which may hold the rest of it. */
static const char *add(struct dataset *dataset, struct source *source, struct process_list *list) {
    if (source != NULL && list->fd >= 0)
        source_complete(source, list->path);
    process_list_close(list);
    return source != NULL && merge_add(&dataset->merge, source, &dataset->problem) ? NULL : dataset->problem.text;
}

const char *dataset_add_path(struct dataset *dataset, const char *path) {
    struct process_list list;
    process_list_open(&list, false, &dataset->problem);
    return add(dataset, source_open(path, &dataset->problem), &list);
}

const char *dataset_add_pid(struct dataset *dataset, int32_t pid) {
    struct process_list list;
    if (process_list_open(&list, false, &dataset->problem))
        problem_set(&dataset->problem, "pid %d has no rings in %s; `devlog ls` lists the processes that have", pid,
                    list.path);
    size_t after = list.count;
    while (after > 0 && list.items[after - 1].pid != pid)
        --after;
    return add(dataset, after > 0 ? process_list_open_source(&list, &list.items[after - 1], &dataset->problem) : NULL,
               &list);
}

const struct buffer *dataset_next_lines(struct dataset *dataset) {
    dataset->lines.size = 0;
    for (const struct entry *entry; dataset->lines.size < LINES_BYTES && (entry = merge_next(&dataset->merge)) != NULL;)
        json_add_entry(&dataset->lines, entry, JSON_EXACT);
    return &dataset->lines;
}

const char *dataset_damage(struct dataset *dataset) {
    for (size_t i = 0; i < dataset->merge.count; ++i) {
        if (source_damage(dataset->merge.sources[i], &dataset->problem))
            return dataset->problem.text;
    }
    return NULL;
}
