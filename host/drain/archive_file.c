/* Chooses the file for this process's archive, so that it replaces no evidence of the same run. */
#include "drain/archive_file.h"

#include "base/clock.h"
#include "base/notice.h"
#include "context/context.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* When this library was loaded. A forked child inherits it. */
static int64_t loaded_ns;

/* The archive that this process created last. */
static struct {
    char file[PATH_MAX];
    unsigned number;
    atomic_bool keep;
} last;

__attribute__((constructor)) static void note_loading(void) {
    loaded_ns = clock_wall_ns();
}

void archive_file_keep(void) {
    last.keep = true;
}

/* Whether two processes are parts of one run of the user's, and not an old run and a fresh one. */
static bool are_related(const struct ring_identity *own, const struct ring_identity *other) {
    return (own->run[0] != '\0' && strncmp(own->run, other->run, sizeof own->run) == 0) ||
           (own->job[0] != '\0' && strncmp(own->job, other->job, sizeof own->job) == 0) ||
           (own->lineage != 0 && own->lineage == other->lineage) || other->process_start_ns >= loaded_ns;
}

struct candidate {
    unsigned number;
    bool is_own_and_empty; /* This process made the file at an earlier start, and put nothing in it. */
};

static bool must_keep(const struct ring_identity *old, void *user) {
    const struct candidate *candidate = user;
    const struct ring_identity *own = &context_first()->store.ring->identity;
    /* The user chose only the first name, so an unknown file with a number is left alone. */
    if (old == NULL)
        return candidate->number > 1;
    return !(candidate->is_own_and_empty && old->pid == own->pid) && are_related(own, old);
}

struct archive_writer *archive_file_open(const char *file, uint64_t limit_bytes, struct pool *pool) {
    const bool again = strcmp(last.file, file) == 0;
    struct candidate candidate = {again ? last.number : 1, again && !last.keep};
    char path[PATH_MAX + 16];
    struct problem problem;
    struct archive_writer *archive;
    for (;; candidate = (struct candidate){candidate.number + 1, false}) {
        (void)snprintf(path, sizeof path, candidate.number == 1 ? "%s" : "%s.%u", file, candidate.number);
        archive = archive_create_unless(path, pool, must_keep, &candidate, &problem);
        if (archive != NULL || errno != EEXIST)
            break;
    }
    if (archive == NULL) {
        notice("DEVLOG_FILE: %s. Logging goes on with no archive", problem.text);
        return NULL;
    }
    if (limit_bytes != 0)
        archive_rotate_within(archive, limit_bytes);
    (void)snprintf(last.file, sizeof last.file, "%s", file);
    last.number = candidate.number;
    last.keep = false;
    struct ring_state *state = context_state(context_first());
    if (strlen(path) < sizeof state->archive)
        memcpy(state->archive, path, strlen(path) + 1);
    if (candidate.number > 1)
        notice("DEVLOG_FILE: %s holds an earlier log of this run, or a live process's, so this one goes to %s", file,
               path);
    /* The header says whose archive this is, so it is written at once. A failure shows at the next write. */
    archive_save_tables(archive, context_first()->store.ring, RING_HEADER, &problem);
    return archive;
}
