/* Keeps entries to be read again in order.
 *
 * Neighbouring items are much alike, so each is stored as a mask of the words that changed, the change in each of
 * those, and its body. That takes about a tenth of the room of the item itself. */
#include "compare/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ITEM_WORDS (sizeof(struct item) / sizeof(uint32_t))
#define MOST_ITEM_BYTES (10 + 5 * ITEM_WORDS)
#define BODY_POINTER_WORDS (UINT64_C(3) << offsetof(struct item, entry.body) / 4) /* A reader has no use for these. */
_Static_assert(ITEM_WORDS <= 64 && ITEM_WORDS % 4 == 0, "changed_words takes an item in fours, and gives 64 bits");

typedef uint32_t __attribute__((may_alias)) item_word;

void scratch_fail(struct scratch *scratch, int error) {
    int none = 0;
    __atomic_compare_exchange_n(&scratch->error, &none, error, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static bool open_file(struct spool *spool) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/devlog-XXXXXX", spool->scratch->folder) >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return false;
    }
    spool->fd = mkostemp(path, O_CLOEXEC);
    spool->has_file = spool->fd >= 0;
    return spool->has_file && unlink(path) == 0;
}

static void write_pending(struct spool *spool) {
    struct scratch *scratch = spool->scratch;
    const size_t size = spool->pending.size;
    spool->pending.size = 0;
    if (!spool->has_file && !open_file(spool))
        scratch_fail(scratch, errno);
    for (size_t done = 0; done < size && !scratch_failed(scratch);) {
        const ssize_t written = write(spool->fd, spool->pending.bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            scratch_fail(scratch, errno);
    }
    spool->file_bytes += size;
    if (__atomic_add_fetch(&scratch->file_bytes, size, __ATOMIC_RELAXED) > scratch->warn_bytes &&
        scratch->warn != NULL && !__atomic_exchange_n(&scratch->warned, true, __ATOMIC_RELAXED))
        scratch->warn(scratch);
}

/* Stores seven bits a byte, lowest first. The top bit says that more follow. */
static inline uint8_t *put_number(uint8_t *to, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        *to++ = (uint8_t)(number | 0x80);
    *to++ = (uint8_t)number;
    return to;
}

static inline uint64_t get_number(const uint8_t **from) {
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        const uint8_t byte = *(*from)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80 || shift == 63)
            return number;
    }
}

/* A mask of the words in which two items differ. It compares four at a time, and doesn't branch. */
static inline uint64_t changed_words(const struct item *a, const struct item *b) {
    typedef uint32_t four_words __attribute__((vector_size(16), aligned(4), may_alias));
    const four_words *x = (const four_words *)a, *y = (const four_words *)b;
    four_words bits[2] = {{0}};
#pragma GCC unroll 16
    for (uint32_t i = 0; i < ITEM_WORDS / 4; i++)
        bits[i / 8] |= (four_words)(x[i] != y[i]) & (four_words){1, 2, 4, 8} << i % 8 * 4;
    return (uint64_t)(bits[1][0] | bits[1][1] | bits[1][2] | bits[1][3]) << 32 |
           (bits[0][0] | bits[0][1] | bits[0][2] | bits[0][3]);
}

void spool_add(struct spool *spool, const struct item *item) {
    uint8_t *start = (uint8_t *)buffer_reserve(&spool->pending, MOST_ITEM_BYTES + item->entry.body_bytes);
    if (start == NULL) {
        scratch_fail(spool->scratch, ENOMEM);
        return;
    }

    const item_word *now = (const item_word *)item;
    const item_word *before = (const item_word *)&spool->last.item;
    uint64_t changed = changed_words(item, &spool->last.item) & ~BODY_POINTER_WORDS;
    uint8_t *to = put_number(start, changed ^ spool->last.changed);
    spool->last.changed = changed;
    for (; changed != 0; changed &= changed - 1) {
        const int i = __builtin_ctzll(changed);
        const uint32_t change = now[i] - before[i];
        to = put_number(to, change << 1 ^ -(change >> 31)); /* The sign goes in the lowest bit. */
    }
    spool->last.item = *item;
    if (item->entry.body_bytes > 0)
        memcpy(to, item->entry.body, item->entry.body_bytes);
    spool->pending.size += (size_t)(to - start) + item->entry.body_bytes;
    if (spool->pending.size >= spool->scratch->memory_bytes / 4)
        write_pending(spool);
}

uint64_t spool_mark(struct spool *spool) {
    memset(&spool->last, 0, sizeof spool->last);
    return spool->file_bytes + spool->pending.size;
}

void spool_clear(struct spool *spool) {
    if (spool->has_file)
        close(spool->fd);
    __atomic_sub_fetch(&spool->scratch->file_bytes, spool->file_bytes, __ATOMIC_RELAXED);
    buffer_free(&spool->pending);
    *spool = (struct spool){.scratch = spool->scratch};
}

/* Copies the bytes at the reader's position, and moves past them. */
static bool fetch(struct spool_reader *reader, uint8_t *to, size_t size) {
    const struct spool *spool = reader->spool;
    while (size > 0 && reader->position < spool->file_bytes && !scratch_failed(spool->scratch)) {
        const ssize_t got = pread(spool->fd, to, size, (off_t)reader->position);
        if (got > 0) {
            to += got;
            size -= (size_t)got;
            reader->position += (uint64_t)got;
        } else if (got == 0 || errno != EINTR) {
            scratch_fail(spool->scratch, got == 0 ? EIO : errno);
        }
    }
    if (scratch_failed(spool->scratch))
        return false;
    if (size > 0)
        memcpy(to, spool->pending.bytes + (reader->position - spool->file_bytes), size);
    reader->position += size;
    return true;
}

void spool_read_from(struct spool_reader *reader, const struct spool *spool, uint64_t start, uint64_t end) {
    memset(reader, 0, offsetof(struct spool_reader, window));
    reader->spool = spool;
    reader->position = start;
    reader->end = end;
}

bool spool_next(struct spool_reader *reader) {
    const size_t left = reader->filled - reader->used;
    if (left < MOST_ITEM_BYTES && reader->position < reader->end) {
        const uint64_t unread = reader->end - reader->position;
        const size_t more = unread < SPOOL_WINDOW_BYTES - left ? (size_t)unread : SPOOL_WINDOW_BYTES - left;
        memmove(reader->window, reader->window + reader->used, left);
        reader->used = 0;
        reader->filled = left + more;
        if (!fetch(reader, reader->window + left, more))
            return false;
    } else if (left == 0) {
        return false;
    }
    const uint8_t *from = reader->window + reader->used;
    item_word *words = (item_word *)&reader->last.item;
    reader->last.changed ^= get_number(&from);
    for (uint64_t changed = reader->last.changed; changed != 0; changed &= changed - 1) {
        const uint32_t code = (uint32_t)get_number(&from);
        words[__builtin_ctzll(changed)] += code >> 1 ^ -(code & 1);
    }
    reader->used = (size_t)(from - reader->window);
    return true;
}

bool spool_take(struct spool_reader *reader, struct item *item, struct buffer *body) {
    const size_t size = reader->last.item.entry.body_bytes, left = reader->filled - reader->used;
    const size_t at_hand = size < left ? size : left;
    uint8_t *to = (uint8_t *)buffer_reserve(body, size);
    if (to == NULL) {
        scratch_fail(reader->spool->scratch, ENOMEM);
        return false;
    }
    *item = reader->last.item;
    item->entry.body = memcpy(to, reader->window + reader->used, at_hand);
    reader->used += at_hand;
    return at_hand == size || fetch(reader, to + at_hand, size - at_hand);
}
