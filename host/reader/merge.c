/* Reads several processes as one log, in order of time. */
#include "reader/merge.h"

#include "base/clock.h"

#include <stdlib.h>

bool merge_add(struct merge *merge, struct source *source, struct problem *problem) {
    for (size_t i = 0; i < merge->count; i++) {
        if (!source_same_process(merge->sources[i], source))
            continue;
        problem_set(problem, "%s and %s are archives of one process; give only one of them",
                    source_process(merge->sources[i])->path, source_process(source)->path);
        return source_join(merge->sources[i], source);
    }
    struct source **sources =
        (struct source **)reallocarray((void *)merge->sources, merge->count + 1, sizeof(struct source *));
    if (sources == NULL) {
        source_close(source);
        return problem_set(problem, "out of memory");
    }
    merge->sources = sources;
    sources[merge->count++] = source;
    return true;
}

void merge_close(struct merge *merge) {
    for (size_t i = 0; i < merge->count; i++)
        source_close(merge->sources[i]);
    free((void *)merge->sources);
    *merge = (struct merge){0};
}

bool merge_has_process(const struct merge *merge, int32_t pid, int64_t start_ns) {
    for (size_t i = 0; i < merge->count; i++) {
        const struct ring_identity *identity = source_identity(merge->sources[i]);
        if (identity != NULL && identity->pid == pid && identity->process_start_ns == start_ns)
            return true;
    }
    return false;
}

const struct entry *merge_next(struct merge *merge) {
    if (merge->taken != NULL)
        source_advance(merge->taken);
    merge->taken = NULL;
    const struct entry *earliest = NULL;
    for (size_t i = 0; i < merge->count; i++) {
        const struct entry *entry = source_peek(merge->sources[i]);
        if (entry != NULL && (earliest == NULL || entry->time_ns < earliest->time_ns)) {
            earliest = entry;
            merge->taken = merge->sources[i];
        }
    }
    return earliest;
}

void merge_refresh(struct merge *merge, enum ring_part part) {
    if (merge->taken != NULL)
        source_advance(merge->taken);
    merge->taken = NULL;
    for (size_t i = 0; i < merge->count; i++)
        source_refresh(merge->sources[i], part);
}

bool merge_ended(const struct merge *merge) {
    for (size_t i = 0; i < merge->count; i++)
        if (!source_ended(merge->sources[i]))
            return false;
    return true;
}

int64_t merge_now_ns(const struct merge *merge) {
    int64_t saved_ns = 0;
    for (size_t i = 0; i < merge->count; i++) {
        if (source_is_live(merge->sources[i]))
            return clock_wall_ns();
        const struct process *process = source_process(merge->sources[i]);
        for (size_t r = 0; process->alive && r < process->ring_count; r++)
            if (process->rings[r]->header->state.alive_ns > saved_ns)
                saved_ns = process->rings[r]->header->state.alive_ns;
    }
    return saved_ns != 0 ? saved_ns : clock_wall_ns();
}
