/* Reads a ring's area from a mapping, from a file, or from the copy that an archive's chunks build.
 *
 * A mapping or a file may be written during a read, so it is read like a seqlock. The owner stores `claimed`, the
 * bytes, and then `written`. A reader loads `written`, the bytes, and then `claimed`. A copy ignores those two words,
 * since an archive's header may count bytes that the archive lacks, and keeps its own list of the runs that it holds.
 */
#include "ring/area.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_POSITION (UINT64_C(1) << 62) /* No ring gets this far, and below it sums can't overflow. */

static bool is_copy(const struct ring *ring) {
    return ring->data == NULL && ring->fd < 0;
}

/* The oldest position that is still there once the area has been written up to `end`. */
static uint64_t oldest_position(const struct ring *ring, uint64_t end) {
    const uint64_t bytes = ring->geometry.area_bytes;
    return end > bytes + RING_AREA_FIRST_POSITION ? end - bytes : RING_AREA_FIRST_POSITION;
}

/* The run that the owner's words say is readable now. It is empty if they can't be read or make no sense. */
static struct ring_span live_run(const struct ring *ring) {
    struct ring_area_words words = {0};
    if (ring->fd < 0) {
        /* ORDER(area_written): the owner's release store of `written` follows the bytes that it counts. */
        words.written = __atomic_load_n(&ring->header->area.written, __ATOMIC_ACQUIRE);
        words.claimed = __atomic_load_n(&ring->header->area.claimed, __ATOMIC_RELAXED);
    } else if (pread(ring->fd, &words, sizeof words, offsetof(struct ring_header, area)) != sizeof words) {
        return (struct ring_span){0};
    }
    if (words.claimed > MAX_POSITION || words.written > MAX_POSITION)
        return (struct ring_span){0};
    /* A file's two words are not read in order, so `written` may be the newer. */
    return (struct ring_span){oldest_position(ring, words.claimed > words.written ? words.claimed : words.written),
                              words.written};
}

/* Finds the first run of bytes at or after `position` that can be read just now. */
static bool next_run(const struct ring *ring, uint64_t position, struct ring_span *run) {
    if (ring->geometry.area_bytes == 0)
        return false;
    const struct ring_span live = is_copy(ring) ? (struct ring_span){0} : live_run(ring);
    const struct ring_span *runs = is_copy(ring) ? ring->area_runs : &live;
    for (size_t i = 0; i < (is_copy(ring) ? RING_AREA_RUNS : 1); ++i) {
        *run = (struct ring_span){runs[i].start > position ? runs[i].start : position, runs[i].end};
        if (run->start < run->end)
            return true;
    }
    return false;
}

static bool holds(const struct ring *ring, uint64_t position, size_t size) {
    struct ring_span run;
    return next_run(ring, position, &run) && run.start == position && size <= run.end - position;
}

/* ORDER(area_claimed): these loads are acquires, so a reader that meets a newer object's bytes then sees its claim. */
static void copy_words(uint8_t *to, const uint8_t *area, uint64_t offset, size_t size) {
    while (size > 0) {
        const size_t skipped = offset % 8;
        size_t step = size / 8 * 8;
        if (skipped == 0 && step > 0) {
            ring_copy_shared(to, area + offset, step);
        } else {
            uint8_t word[8];
            step = size < 8 - skipped ? size : 8 - skipped;
            ring_copy_shared(word, area + offset - skipped, sizeof word);
            memcpy(to, word + skipped, step);
        }
        to += step;
        offset += step;
        size -= step;
    }
}

static bool read_piece(const struct ring *ring, uint64_t offset, uint8_t *to, size_t size) {
    if (ring->fd >= 0)
        return size == 0 || pread(ring->fd, to, size, (off_t)(ring->geometry.area_offset + offset)) == (ssize_t)size;
    copy_words(to, ring->area, offset, size);
    return true;
}

/* How many of these bytes come before the area wraps. */
static size_t bytes_before_wrap(const struct ring *ring, uint64_t position, size_t size) {
    const uint64_t room = ring->geometry.area_bytes - position % ring->geometry.area_bytes;
    return size < room ? size : room;
}

bool ring_area_read(const struct ring *ring, uint64_t position, void *to, size_t size) {
    if (!holds(ring, position, size))
        return false;
    const size_t first = bytes_before_wrap(ring, position, size);
    return read_piece(ring, position % ring->geometry.area_bytes, to, first) &&
           read_piece(ring, 0, (uint8_t *)to + first, size - first) && holds(ring, position, size);
}

bool ring_area_patch(struct ring *ring, uint64_t position, const void *bytes, size_t size) {
    const uint64_t area_bytes = ring->geometry.area_bytes;
    if (area_bytes == 0 || size > area_bytes || position < RING_AREA_FIRST_POSITION || position > MAX_POSITION)
        return false;
    struct ring_span *newest = &ring->area_runs[RING_AREA_RUNS - 1];
    const uint64_t start = position > newest->end ? position : newest->end, end = position + size;
    if (end <= start)
        return true;
    if (ring->area == NULL && (ring->area = calloc(1, area_bytes)) == NULL)
        return false;
    ++ring->changes;
    const uint8_t *fresh = (const uint8_t *)bytes + (start - position);
    const size_t first = bytes_before_wrap(ring, start, end - start);
    memcpy(ring->area + start % area_bytes, fresh, first);
    memcpy(ring->area, fresh + first, end - start - first);

    if (start > newest->end) {
        memmove(ring->area_runs, ring->area_runs + 1, (RING_AREA_RUNS - 1) * sizeof *newest);
        newest->start = start;
    }
    newest->end = end;
    const uint64_t oldest = oldest_position(ring, end);
    for (struct ring_span *run = ring->area_runs; run <= newest; ++run)
        run->start = run->start > oldest ? run->start : oldest;
    return true;
}

void ring_area_visit(const struct ring *ring, uint64_t *position, void *piece, size_t piece_bytes,
                     void (*each)(uint64_t position, size_t size, void *user), void *user) {
    /* A live ring may grow as fast as it is read, so one call covers at most the area's size. */
    struct ring_span run;
    for (uint64_t left = ring->geometry.area_bytes; left > 0 && next_run(ring, *position, &run);) {
        const uint64_t most = left < piece_bytes ? left : piece_bytes;
        const size_t size = run.end - run.start < most ? run.end - run.start : most;
        if (ring_area_read(ring, run.start, piece, size))
            each(run.start, size, user);
        *position = run.start + size;
        left -= size;
    }
}

struct copying {
    struct ring *to;
    uint8_t piece[16384];
};

static void copy_piece(uint64_t position, size_t size, void *user) {
    struct copying *copying = user;
    ring_area_patch(copying->to, position, copying->piece, size);
}

void ring_area_copy(struct ring *to, const struct ring *from) {
    struct copying copying;
    copying.to = to;
    uint64_t position = to->area_runs[RING_AREA_RUNS - 1].end;
    ring_area_visit(from, &position, copying.piece, sizeof copying.piece, copy_piece, &copying);
}
