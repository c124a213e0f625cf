/* Keeps the last so many records of a stream, in bounded memory. What doesn't fit waits in a temporary file.
 *
 * Entries go to the newer of two piles. Once that holds enough by itself, the older is emptied and they change roles.
 */
#include "reader/backlog.h"

#include "base/buffer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define PILE_MEMORY_BYTES (4U << 20)

struct pile {
    FILE *spilled; /* The temporary file with the entries that came before `bytes`, or NULL. */
    struct buffer bytes;
    uint64_t records;
};

struct backlog {
    uint64_t wanted;
    struct pile older;
    struct pile newer;
    struct buffer body; /* That of the entry which is being replayed. One with an array can be large. */
};

struct replay {
    uint64_t to_skip;
    bool begun;
    struct buffer *body;
    void (*each)(const struct entry *entry, void *user);
    void *user;
};

struct backlog *backlog_open(uint64_t records) {
    struct backlog *backlog = calloc(1, sizeof *backlog);
    if (backlog != NULL)
        backlog->wanted = records;
    return backlog;
}

static void empty_pile(struct pile *pile) {
    if (pile->spilled != NULL)
        (void)fclose(pile->spilled);
    pile->spilled = NULL;
    pile->records = pile->bytes.size = 0;
}

void backlog_close(struct backlog *backlog) {
    if (backlog == NULL)
        return;
    empty_pile(&backlog->older);
    empty_pile(&backlog->newer);
    buffer_free(&backlog->older.bytes);
    buffer_free(&backlog->newer.bytes);
    buffer_free(&backlog->body);
    free(backlog);
}

static bool fail(struct problem *problem) {
    return problem_set(problem, "can't hold the last records in %s: %s; ask for fewer", P_tmpdir, strerror(errno));
}

static bool spill(struct pile *pile) {
    if (pile->spilled == NULL)
        pile->spilled = tmpfile();
    const size_t size = pile->bytes.size;
    pile->bytes.size = 0;
    return pile->spilled != NULL && fwrite(pile->bytes.bytes, 1, size, pile->spilled) == size &&
           fflush(pile->spilled) == 0;
}

bool backlog_add(struct backlog *backlog, const struct entry *entry, struct problem *problem) {
    if (backlog->newer.records >= backlog->wanted) {
        struct pile emptied = backlog->older;
        empty_pile(&emptied);
        backlog->older = backlog->newer;
        backlog->newer = emptied;
    }
    struct pile *pile = &backlog->newer;
    buffer_add(&pile->bytes, entry, sizeof *entry);
    if (entry->site != NULL) {
        buffer_add(&pile->bytes, entry->body, entry->body_bytes);
        pile->records += (uint64_t)__builtin_popcount(entry->shown);
    }
    if (pile->bytes.failed || (pile->bytes.size >= PILE_MEMORY_BYTES && !spill(pile)))
        return fail(problem);
    return true;
}

static bool replay_file(struct replay *replay, FILE *file) {
    struct entry entry;
    if (fseek(file, 0, SEEK_SET) != 0)
        return false;
    while (fread(&entry, sizeof entry, 1, file) == 1) {
        if (entry.site != NULL) {
            char *body = buffer_reserve(replay->body, entry.body_bytes);
            if (body == NULL || fread(body, 1, entry.body_bytes, file) != entry.body_bytes)
                return false;
            entry.body = (const uint8_t *)body;
            for (; replay->to_skip > 0 && entry.shown != 0; replay->to_skip--)
                entry.shown &= entry.shown - 1;
            replay->begun |= entry.shown != 0;
        }
        if (replay->begun)
            replay->each(&entry, replay->user);
    }
    return !ferror(file);
}

static bool replay_pile(struct replay *replay, struct pile *pile) {
    if (pile->spilled != NULL && !replay_file(replay, pile->spilled))
        return false;
    if (pile->bytes.size == 0)
        return true;
    FILE *memory = fmemopen(pile->bytes.bytes, pile->bytes.size, "r");
    if (memory == NULL)
        return false;
    const bool whole = replay_file(replay, memory);
    (void)fclose(memory);
    return whole;
}

bool backlog_replay(struct backlog *backlog, void (*each)(const struct entry *entry, void *user), void *user,
                    struct problem *problem) {
    if (backlog->wanted == 0)
        return true;
    const uint64_t held = backlog->older.records + backlog->newer.records;
    struct replay replay = {.to_skip = held > backlog->wanted ? held - backlog->wanted : 0,
                            .begun = held < backlog->wanted,
                            .body = &backlog->body,
                            .each = each,
                            .user = user};
    return (replay_pile(&replay, &backlog->older) && replay_pile(&replay, &backlog->newer)) || fail(problem);
}
