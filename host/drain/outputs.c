/* Sends batches of entries to stderr, the callback and the archive. */
#include "drain/outputs.h"

#include "archive/writer.h"
#include "base/clock.h"
#include "base/notice.h"
#include "render/printer.h"
#include "ring/record.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALLBACK_RECORDS 256U /* The most in one call, so that a slow callback still shows writers signs of life. */
#define COMMIT_NS (200 * NS_PER_MS)
#define TABLES_NS NS_PER_S
#define MARKS_NS (30 * NS_PER_S)

struct outputs {
    struct pool *pool;
    struct printer *printer;
    struct archive_writer *archive;
    _Atomic(devlog_callback) callback;
    void *callback_user;
    void (*moved)(void *user);
    void *user;
    bool failed;
    int64_t committed_ns;
    int64_t tables_ns;
    int64_t marks_ns;
    uint64_t launches_saved;
    struct devlog_record records[CALLBACK_RECORDS];
    const struct devlog_record *pointers[CALLBACK_RECORDS]; /* To each of those. */
};

static atomic_bool last_archive_matters;

/* A second start must not replace the archive of the first, unless that holds no record and no launch. */
static void open_archive(struct outputs *outputs, const char *file) {
    static char last_file[PATH_MAX];
    static unsigned uses;
    uses = strcmp(last_file, file) == 0 ? uses + last_archive_matters : 1;
    last_archive_matters = false;
    (void)snprintf(last_file, sizeof last_file, "%s", file);
    char path[PATH_MAX + 16];
    (void)snprintf(path, sizeof path, uses == 1 ? "%s" : "%s.%u", file, uses);

    struct problem problem;
    outputs->archive = archive_create(path, outputs->pool, &problem);
    outputs->failed = outputs->archive == NULL;
    struct ring_state *state = context_state(context_first());
    if (outputs->archive == NULL)
        notice("DEVLOG_FILE: %s. Logging goes on with no archive", problem.text);
    else if (strlen(path) < sizeof state->archive)
        memcpy(state->archive, path, strlen(path) + 1);
    if (outputs->archive != NULL && uses > 1)
        notice("DEVLOG_FILE: %s holds this process's earlier log, so this one goes to %s", file, path);
}

struct outputs *outputs_open(const struct settings *settings, void (*moved)(void *user), void *user) {
    struct outputs *outputs = malloc(sizeof *outputs);
    if (outputs == NULL)
        return NULL;
    *outputs = (struct outputs){.pool = pool_create(),
                                .callback = settings->callback,
                                .callback_user = settings->user,
                                .moved = moved,
                                .user = user};
    for (size_t i = 0; i < CALLBACK_RECORDS; ++i)
        outputs->pointers[i] = &outputs->records[i];
    if (settings->output != DEVLOG_OUTPUT_NONE) {
        struct printer_options options = printer_defaults(STDERR_FILENO);
        options.json = settings->output == DEVLOG_OUTPUT_JSON;
        options.label_process = settings->rank >= 0;
        options.pool = outputs->pool;
        options.moved = moved;
        options.user = user;
        outputs->printer = printer_open(&options);
    }
    context_state(context_first())->archive[0] = '\0';
    if (settings->file[0] != '\0')
        open_archive(outputs, settings->file);
    return outputs;
}

static void archive_failed(struct outputs *outputs, const struct problem *problem) {
    notice("DEVLOG_FILE: %s. The archive ends here, and logging goes on", problem->text);
    struct problem ignored;
    archive_close(outputs->archive, false, &ignored);
    outputs->archive = NULL;
    outputs->failed = true;
}

static size_t list_records(const struct entry *entry, struct devlog_record *records) {
    uint32_t rank = 0;
    uint32_t lanes = entry->site != NULL ? entry->lanes : 1;
    if (lanes == UINT32_MAX) {
#pragma GCC unroll 32
        for (; rank < 32; ++rank)
            records[rank] = (struct devlog_record){entry, rank, rank};
        return rank;
    }
    for (; lanes != 0; lanes &= lanes - 1, ++rank)
        records[rank] = (struct devlog_record){entry, (uint32_t)__builtin_ctz(lanes), rank};
    return rank;
}

static void call_back(struct outputs *outputs, const struct batch *batch) {
    struct devlog_record *records = outputs->records;
    size_t count = 0;
    for (const struct entry *entry = batch->entries; entry < batch->entries + batch->count; ++entry) {
        count += list_records(entry, records + count);
        if (count + 32 > CALLBACK_RECORDS || entry + 1 == batch->entries + batch->count) {
            const devlog_callback callback = outputs->callback;
            if (callback == NULL)
                return;
            callback(outputs->pointers, count, outputs->callback_user);
            outputs->moved(outputs->user);
            count = 0;
        }
    }
}

static bool uses_several_gpus(void) {
    const struct context *first = context_first()->next;
    const struct context *other = first;
    while (other != NULL && other->ordinal == first->ordinal)
        other = other->next;
    return other != NULL;
}

/* Large batches keep the workers busy, and small ones stay in the drain thread's cache. */
size_t outputs_batch_bytes(const struct outputs *outputs) {
    return outputs->printer != NULL || outputs->archive != NULL ? BATCH_MAX_BYTES : BATCH_MAX_BYTES / 16;
}

void outputs_write(struct outputs *outputs, const struct batch *batch) {
    struct problem problem;
    if (outputs->archive != NULL)
        last_archive_matters = true;
    if (outputs->archive != NULL && !archive_add(outputs->archive, batch->entries, batch->count, &problem))
        archive_failed(outputs, &problem);
    if (outputs->callback != NULL)
        call_back(outputs, batch);
    if (outputs->printer == NULL)
        return;
    printer_set_labels(outputs->printer, context_first()->store.ring->identity.rank >= 0, uses_several_gpus());
    const int error = printer_write(outputs->printer, batch->entries, batch->count);
    if (error != 0) {
        /* A reader that has left, as `head` does, has all that it wanted, and so has one that closed stderr. */
        outputs->failed |= error != EPIPE && error != EBADF;
        printer_close(outputs->printer);
        outputs->printer = NULL;
    }
}

void outputs_save(struct outputs *outputs, enum ring_part part) {
    struct problem problem;
    bool saved = outputs->archive == NULL || archive_commit(outputs->archive, &problem);
    for (struct context *context = context_first(); saved && outputs->archive != NULL && context != NULL;
         context = context->next) {
        if (!context->drained)
            saved = archive_save_tables(outputs->archive, context->store.ring, part, &problem);
    }
    if (!saved)
        archive_failed(outputs, &problem);
}

static uint64_t launch_count(void) {
    uint64_t count = 0;
    for (const struct context *context = context_first(); context != NULL; context = context->next)
        count += __atomic_load_n(&context_state(context)->launch_count, __ATOMIC_RELAXED);
    return count;
}

bool outputs_tend(struct outputs *outputs, int64_t steady_ns, size_t most_bytes) {
    if (outputs->printer != NULL)
        printer_idle(outputs->printer);
    if (outputs->archive == NULL)
        return true;

    /* The journal is saved well before it wraps, so that the archive has every launch. */
    const uint64_t launches = launch_count();
    struct problem problem;
    if (steady_ns - outputs->tables_ns >= TABLES_NS || launches - outputs->launches_saved >= 1024) {
        const bool with_marks = steady_ns - outputs->marks_ns >= MARKS_NS;
        outputs_save(outputs, with_marks ? RING_EVERYTHING : RING_JOURNAL);
        outputs->marks_ns = with_marks ? steady_ns : outputs->marks_ns;
        outputs->tables_ns = steady_ns;
        outputs->launches_saved = launches;
    } else if (archive_pending_bytes(outputs->archive) >= most_bytes ||
               steady_ns - outputs->committed_ns >= COMMIT_NS) {
        if (!archive_commit(outputs->archive, &problem))
            archive_failed(outputs, &problem);
        outputs->committed_ns = steady_ns;
    }
    return outputs->archive == NULL || archive_pending_bytes(outputs->archive) == 0;
}

bool outputs_close(struct outputs *outputs) {
    /* After a stop, the rings will still learn how the process ends, but the archive won't. */
    struct ring_state *state = context_state(context_first());
    const bool ended = state->exited != 0;
    state->detached = !ended && outputs->archive != NULL;
    outputs_save(outputs, RING_EVERYTHING);
    state->detached = false;
    if (outputs->archive != NULL && launch_count() != 0)
        last_archive_matters = true;
    struct problem problem;
    if (outputs->archive != NULL && !archive_close(outputs->archive, ended, &problem)) {
        notice("DEVLOG_FILE: %s", problem.text);
        outputs->failed = true;
    }
    if (outputs->printer != NULL)
        printer_close(outputs->printer);
    pool_destroy(outputs->pool);
    const bool whole = !outputs->failed;
    free(outputs);
    return whole;
}

void outputs_drop_callback(struct outputs *outputs) {
    outputs->callback = NULL;
}

void outputs_after_fork(struct outputs *outputs) {
    last_archive_matters = true;
    if (outputs->archive != NULL)
        archive_after_fork(outputs->archive);
}
