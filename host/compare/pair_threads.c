/* Decides which host thread of one run is which of the other.
 *
 * A thread's id changes from run to run, and so may the order in which threads start. So threads are known by what they
 * logged, and only failing that by the order of their ids. */
#include "compare/diff_state.h"

#include <errno.h>
#include <stdlib.h>

/* Threads pair by the first of these that they share. A guess is taken only if it fits no other thread. */
enum likeness {
    LIKE_MAIN,           /* Both are their processes' main threads. */
    LIKE_ALL,            /* All their records are the same. */
    LIKE_BUT_FLOATING,   /* A guess: they are, but for floating values. */
    LIKE_FIRST,          /* A guess: their first records are the same. */
    LIKE_FIRST_INTEGERS, /* A guess: those are, but for floating values. */
    LIKE_ANY,
    LIKENESSES
};

struct host_thread {
    uint32_t stream;
    uint32_t age; /* Its id less the process's. Ids go up as threads start, and this still does when they wrap. */
    uint32_t partner;
    bool comparable; /* It has a record of a statement that both runs have in full. */
    uint64_t signatures[LIKENESSES];
};

struct pairer {
    struct diff *diff;
    struct buffer threads[SIDES];
    enum likeness likeness;
};

static struct host_thread *thread_at(const struct pairer *pairer, size_t side, size_t index) {
    return &ITEMS(struct host_thread, pairer->threads[side])[index];
}

static bool needs_pairing(const struct stream_pair *pair) {
    return (pair->of[SIDE_A] != NULL && pair->of[SIDE_A]->several_threads) ||
           (pair->of[SIDE_B] != NULL && pair->of[SIDE_B]->several_threads);
}

static void add_record(struct host_thread *thread, const struct item *item, uint32_t statement) {
    for (struct devlog_record record = records_of(&item->entry); record_next(&record);) {
        const struct value_hashes hashes = values_hash(&record);
        uint64_t *signatures = thread->signatures;
        signatures[LIKE_ALL] = hash_number(hash_number(signatures[LIKE_ALL], statement), hashes.all);
        signatures[LIKE_BUT_FLOATING] =
            hash_number(hash_number(signatures[LIKE_BUT_FLOATING], statement), hashes.but_floating);
        if (!thread->comparable) {
            signatures[LIKE_FIRST] = signatures[LIKE_ALL];
            signatures[LIKE_FIRST_INTEGERS] = signatures[LIKE_BUT_FLOATING];
        }
        thread->comparable = true;
    }
}

static int threads_order(const void *one, const void *other) {
    const struct host_thread *a = one, *b = other;
    return a->stream != b->stream ? ORDER(a->stream, b->stream) : ORDER(a->age, b->age);
}

static void survey(void *context, size_t side) {
    struct pairer *pairer = context;
    const struct diff *diff = pairer->diff;
    const struct run *run = &diff->runs[side];
    struct buffer *threads = &pairer->threads[side], body = {0};
    struct table indices = {0};
    struct spool_reader reader;
    struct item item;
    spool_read_from(&reader, &run->spool, 0, run->spool_end);
    while (spool_next(&reader) && spool_take(&reader, &item, &body)) {
        const struct stream *stream = run_stream(run, item.stream);
        if (!needs_pairing(diff_stream(diff, stream->pair)))
            continue;
        const uint32_t age = item.entry.block[0] - (uint32_t)stream->ring->identity.pid;
        uint64_t index = ITEM_COUNT(struct host_thread, *threads);
        if (!table_get(&indices, (uint64_t)item.stream << 32 | age, &index)) {
            table_put(&indices, (uint64_t)item.stream << 32 | age, index);
            buffer_add(threads, &(struct host_thread){.stream = item.stream, .age = age, .partner = NO_PARTNER},
                       sizeof(struct host_thread));
        }
        if (threads->bytes == NULL || threads->failed || indices.failed) {
            scratch_fail(diff->options.scratch, ENOMEM);
            break;
        }
        const uint32_t statement = run->pair_of_statement[item.statement];
        const struct statement_pair *pair = diff_statement(diff, statement);
        if (pair->chosen && statement_is_shared(pair) && !pair->sampled)
            add_record(&ITEMS(struct host_thread, *threads)[index], &item, statement);
    }
    if (threads->bytes != NULL)
        qsort(threads->bytes, ITEM_COUNT(struct host_thread, *threads), sizeof(struct host_thread), threads_order);
    table_free(&indices);
    buffer_free(&body);
}

static void pair_group(const struct candidate_group *group, void *user) {
    const struct pairer *pairer = user;
    const bool guesses = pairer->likeness > LIKE_ALL && pairer->likeness < LIKE_ANY;
    if (guesses && (group->count[SIDE_A] != 1 || group->count[SIDE_B] != 1))
        return;
    for (size_t i = 0; i < group->count[SIDE_A] && i < group->count[SIDE_B]; i++)
        for (size_t side = 0; side < SIDES; side++)
            thread_at(pairer, side, group->of[side][i].index)->partner = group->of[1 - side][i].index;
}

static void pair_by_likeness(struct pairer *pairer, struct buffer *candidates) {
    for (size_t side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < ITEM_COUNT(struct host_thread, pairer->threads[side]); i++) {
            const struct host_thread *thread = thread_at(pairer, side, i);
            const uint64_t pair = run_stream(&pairer->diff->runs[side], thread->stream)->pair;
            if (thread->partner == NO_PARTNER && (pairer->likeness != LIKE_MAIN || thread->age == 0))
                groups_add(candidates, hash_number(2 * pair + thread->comparable, thread->signatures[pairer->likeness]),
                           side, i);
        }
    }
    groups_visit(candidates, pair_group, pairer);
}

/* A thread's number is its place among A's threads. One that only B has comes after those. */
static void number_threads(const struct pairer *pairer, size_t side) {
    for (size_t i = 0; i < ITEM_COUNT(struct host_thread, pairer->threads[side]); i++) {
        const struct host_thread *thread = thread_at(pairer, side, i);
        struct stream *stream = run_stream(&pairer->diff->runs[side], thread->stream);
        const uint64_t number = side == SIDE_A ? i
                                : thread->partner != NO_PARTNER
                                    ? thread->partner
                                    : ITEM_COUNT(struct host_thread, pairer->threads[SIDE_A]) + i;
        table_put(&stream->threads, thread->age + (uint32_t)stream->ring->identity.pid, number);
        if (stream->threads.failed)
            scratch_fail(pairer->diff->options.scratch, ENOMEM);
        /* A gap may have misled the pairing, so no record of such a ring is certain to have its right partner. */
        if (stream->first_gap != NO_GAP)
            stream->first_gap = 0;
    }
}

void diff_pair_threads(struct diff *diff) {
    bool needed = false;
    for (size_t i = 0; i < ITEM_COUNT(struct stream_pair, diff->streams); i++)
        needed |= needs_pairing(diff_stream(diff, i));
    if (!needed)
        return;
    struct pairer pairer = {.diff = diff};
    struct buffer candidates = {0};
    pool_run(diff->options.pool, SIDES, survey, &pairer);
    for (pairer.likeness = LIKE_MAIN; pairer.likeness < LIKENESSES; pairer.likeness++)
        pair_by_likeness(&pairer, &candidates);
    number_threads(&pairer, SIDE_A);
    number_threads(&pairer, SIDE_B);
    if (candidates.failed)
        scratch_fail(diff->options.scratch, ENOMEM);
    buffer_free(&candidates);
    buffer_free(&pairer.threads[SIDE_A]);
    buffer_free(&pairer.threads[SIDE_B]);
}
