/* Sends batches of entries to stderr, the callback and the archive. */
#include "drain/outputs.h"

#include "archive/writer.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/notice.h"
#include "drain/archive_file.h"
#include "drain/tap.h"
#include "process/process_dir.h"
#include "render/printer.h"
#include "ring/record.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define CALLBACK_RECORDS 256U /* The most in one call, so that a slow callback still shows writers signs of life. */
#define COMMIT_NS (200 * NS_PER_MS)
#define TABLES_NS NS_PER_S
#define MARKS_NS (30 * NS_PER_S)

struct outputs {
    struct pool *pool;
    struct printer *printer;        /* NULL if stderr isn't an output, or has failed. */
    bool printer_draws;             /* The printer writes bars even when it is given no record. */
    struct archive_writer *archive; /* NULL if there is no archive, or it has failed. */
    devlog_output stream;
    devlog_callback callback;
    void *callback_user;
    atomic_bool callback_allowed;
    void (*moved)(void *user);
    void *user;

    uint64_t only_archived; /* How many records are waiting for the archive, and were taken by no other output. */
    uint64_t dropped;       /* How many records no output took, since outputs_take_dropped. */
    uint64_t too_late;      /* How many of them all were for a callback that could no longer be called. */

    /* These say when each part of the archive was last saved. */
    int64_t committed_ns;
    int64_t tables_ns;
    int64_t marks_ns;
    bool overrun_told;
    bool idle; /* The journals have not changed since well before they were last saved. */

    struct devlog_record records[CALLBACK_RECORDS];
    const struct devlog_record *pointers[CALLBACK_RECORDS]; /* Each points to the record of the same index. */
};

static atomic_bool failed;
static atomic_bool syncing;

/* The open archive, as other threads may use it. The lock is held across their use, so that it isn't closed meanwhile.
 */
static struct {
    pthread_mutex_t lock;
    struct archive_writer *archive;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void share_archive(struct archive_writer *archive) {
    pthread_mutex_lock(&shared.lock);
    shared.archive = archive;
    pthread_mutex_unlock(&shared.lock);
}

static bool close_archive(struct outputs *outputs, bool ended, struct problem *problem) {
    share_archive(NULL);
    syncing = true;
    const bool closed = archive_close(outputs->archive, ended, problem);
    syncing = false;
    outputs->archive = NULL;
    return closed;
}

/* Saves the journals that are about to wrap. */
static bool keep_up(struct archive_writer *archive, struct problem *problem) {
    bool saved = true;
    for (struct context *context = context_first(); saved && context != NULL; context = context->next)
        saved = context->ordinal < 0 || context->drained || archive_keep_up(archive, context->store.ring, problem);
    return saved;
}

void outputs_keep_up(void) {
    /* A failure is sticky, so the drain thread meets it too, and reports it. */
    struct problem ignored;
    pthread_mutex_lock(&shared.lock);
    if (shared.archive != NULL)
        keep_up(shared.archive, &ignored);
    pthread_mutex_unlock(&shared.lock);
}

struct outputs *outputs_open(const struct settings *settings, void (*moved)(void *user), void *user) {
    struct outputs *outputs = malloc(sizeof *outputs);
    if (outputs == NULL)
        return NULL;
    *outputs = (struct outputs){.pool = pool_create(),
                                .stream = settings->output,
                                .callback = settings->callback,
                                .callback_user = settings->user,
                                .callback_allowed = true,
                                .moved = moved,
                                .user = user};
    failed = false;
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
        outputs->printer_draws = options.progress == PROGRESS_BARS;
        failed = outputs->printer == NULL;
    }
    context_state(context_first())->archive[0] = '\0';
    if (settings->file[0] != '\0' &&
        (outputs->archive = archive_file_open(settings->file, settings->file_bytes, outputs->pool)) == NULL)
        failed = true;
    if (settings->file[0] == '\0' && settings->file_bytes != 0)
        notice("DEVLOG_FILE_SIZE does nothing, since there is no archive; name one in DEVLOG_FILE");
    share_archive(outputs->archive);
    return outputs;
}

/* Forgets the records that the archive has written since, and so can no longer drop. */
static void confirm_archived(struct outputs *outputs) {
    const uint64_t pending = archive_pending_records(outputs->archive);
    outputs->only_archived = pending < outputs->only_archived ? pending : outputs->only_archived;
}

static void archive_failed(struct outputs *outputs, const struct problem *problem) {
    notice("DEVLOG_FILE: %s. The archive ends here, and logging goes on", problem->text);
    confirm_archived(outputs);
    outputs->dropped += outputs->only_archived;
    outputs->only_archived = 0;
    struct problem ignored;
    close_archive(outputs, false, &ignored);
    failed = true;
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

static uint64_t count_records(const struct entry *from, const struct entry *end) {
    uint64_t count = 0;
    for (; from < end; ++from)
        count += from->site != NULL ? from->count : 0;
    return count;
}

/* Returns how many records at the batch's end the callback didn't get. */
static uint64_t call_back(struct outputs *outputs, const struct batch *batch) {
    const struct entry *const end = batch->entries + batch->count;
    const struct entry *first = batch->entries;
    size_t count = 0;
    for (const struct entry *entry = first; entry < end; ++entry) {
        count += list_records(entry, outputs->records + count);
        if (count + 32 > CALLBACK_RECORDS || entry + 1 == end) {
            if (!outputs->callback_allowed)
                break;
            outputs->callback(outputs->pointers, count, outputs->callback_user);
            outputs->moved(outputs->user);
            first = entry + 1;
            count = 0;
        }
    }
    return count_records(first, end);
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

/* Returns how many records at the batch's end stderr didn't get. */
static uint64_t print(struct outputs *outputs, const struct batch *batch) {
    const uint64_t before = printer_records_written(outputs->printer);
    printer_set_labels(outputs->printer, context_first()->store.ring->identity.rank >= 0, uses_several_gpus());
    const int error = printer_write(outputs->printer, batch->entries, batch->count);
    if (error == 0)
        return 0;
    const uint64_t written = printer_records_written(outputs->printer) - before;
    /* A reader that has left, as `head` does, has all that it wanted, and so has a program that closed stderr. */
    if (error != EPIPE && error != EBADF)
        failed = true;
    printer_close(outputs->printer);
    outputs->printer = NULL;
    return count_records(batch->entries, batch->entries + batch->count) - written;
}

void outputs_write(struct outputs *outputs, const struct batch *batch) {
    /* The archive comes first, so that it has the records even if another output blocks. */
    struct problem problem;
    const bool archived =
        outputs->archive == NULL || archive_add(outputs->archive, batch->entries, batch->count, &problem);
    uint64_t missed = outputs->callback != NULL ? call_back(outputs, batch) : UINT64_MAX;
    if (tap_add(batch, outputs->stream)) {
        missed = 0;
    } else if (outputs->printer != NULL && descriptors_stderr_is_stream()) {
        const uint64_t unprinted = print(outputs, batch);
        missed = unprinted < missed ? unprinted : missed;
    }
    if (missed == UINT64_MAX)
        missed = outputs->archive != NULL || failed ? count_records(batch->entries, batch->entries + batch->count) : 0;

    if (outputs->archive != NULL) {
        archive_file_keep();
        outputs->only_archived += missed;
        if (!archived)
            archive_failed(outputs, &problem);
    } else if (missed != 0 && (failed || outputs->callback != NULL)) {
        outputs->dropped += missed;
        outputs->too_late += outputs->callback != NULL ? missed : 0;
        failed = true;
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
    if (outputs->archive != NULL && !outputs->overrun_told && archive_has_overrun(outputs->archive)) {
        notice("DEVLOG_FILE_SIZE is too small for the names, stacks and tables that each part of the archive repeats, "
               "so the archive goes over it; raise it");
        outputs->overrun_told = true;
    }
}

void outputs_secure(struct outputs *outputs, bool sync) {
    const struct ring_state *state = context_state(context_first());
    const bool ended = __atomic_load_n(&state->exited, __ATOMIC_ACQUIRE) != 0 ||
                       __atomic_load_n(&state->replaced, __ATOMIC_ACQUIRE) != 0 ||
                       __atomic_load_n(&state->detached, __ATOMIC_ACQUIRE) != 0 || STATE_LOAD(state->signal) != 0;
    struct problem problem;
    syncing = true;
    if (outputs->archive != NULL && ((ended && !archive_seal(outputs->archive, true, &problem)) ||
                                     (sync && !archive_sync(outputs->archive, &problem))))
        archive_failed(outputs, &problem);
    syncing = false;
}

bool outputs_are_syncing(void) {
    return syncing;
}

uint64_t outputs_take_dropped(struct outputs *outputs) {
    const uint64_t dropped = outputs->dropped;
    outputs->dropped = 0;
    return dropped;
}

bool outputs_have_failed(void) {
    return failed;
}

static uint64_t launch_count(void) {
    uint64_t count = 0;
    for (const struct context *context = context_first(); context != NULL; context = context->next)
        count += __atomic_load_n(&context_state(context)->launch_count, __ATOMIC_RELAXED);
    return count;
}

void outputs_set_idle(struct outputs *outputs, bool idle) {
    outputs->idle = idle;
}

bool outputs_tend(struct outputs *outputs, int64_t steady_ns, size_t most_bytes) {
    if (outputs->printer != NULL && outputs->printer_draws && descriptors_stderr_is_stream())
        printer_idle(outputs->printer);
    if (outputs->archive == NULL)
        return true;
    confirm_archived(outputs);

    struct problem problem;
    if (!keep_up(outputs->archive, &problem)) {
        archive_failed(outputs, &problem);
    } else if (steady_ns - outputs->tables_ns >= TABLES_NS) {
        const bool with_marks = steady_ns - outputs->marks_ns >= MARKS_NS;
        outputs_save(outputs, with_marks ? RING_EVERYTHING : outputs->idle ? RING_HEADER : RING_JOURNAL);
        outputs->marks_ns = with_marks ? steady_ns : outputs->marks_ns;
        outputs->tables_ns = steady_ns;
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
        archive_file_keep();
    struct problem problem;
    if (outputs->archive != NULL && !close_archive(outputs, ended, &problem)) {
        notice("DEVLOG_FILE: %s", problem.text);
        failed = true;
    }
    if (outputs->too_late != 0)
        notice("%" PRIu64 " of the records came too late for the callback, which ends at devlog_stop or as the exit "
               "begins; `devlog dump %s` shows them",
               outputs->too_late, process_dir_path());
    /* Closing a printer ends its bars, which must not be drawn into a data file. */
    if (!outputs->printer_draws || descriptors_stderr_is_stream())
        printer_close(outputs->printer);
    pool_destroy(outputs->pool);
    free(outputs);
    return !failed;
}

void outputs_allow_callback(struct outputs *outputs, bool allowed) {
    outputs->callback_allowed = allowed;
}

void outputs_after_fork(struct outputs *outputs) {
    pthread_mutex_init(&shared.lock, NULL);
    tap_after_fork();
    shared.archive = NULL;
    failed = syncing = false;
    archive_file_keep();
    if (outputs != NULL && outputs->archive != NULL)
        archive_after_fork(outputs->archive);
}
