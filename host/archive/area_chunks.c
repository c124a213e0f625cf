/* Writes the bytes of a ring's area to an archive, a piece in each chunk. */
#include "archive/area_chunks.h"

#include "archive/carry.h"
#include "ring/area.h"

#include <errno.h>

#define PIECE_BYTES (512U << 10)

struct area_saving {
    struct archive_tables *tables;
    struct saved_ring *saved;
};

/* Returns where a piece of the area is put before it is written, or NULL if memory ran out. */
static char *piece_room(struct archive_tables *tables) {
    char *payload = buffer_reserve(&tables->area, sizeof(struct archive_area) + PIECE_BYTES);
    if (payload == NULL)
        archive_file_fail_with(tables->file, ENOMEM);
    return payload != NULL ? payload + sizeof(struct archive_area) : NULL;
}

static void write_piece(struct archive_tables *tables, const struct saved_ring *saved, uint64_t position, size_t size) {
    tables_write_patches(tables); /* One of them may introduce the ring. */
    const struct archive_area head = {.ring = saved->index, .position = position};
    memcpy(tables->area.bytes, &head, sizeof head);
    tables->area.size = sizeof head + size;
    archive_file_add(tables->file, ARCHIVE_CHUNK_AREA, &tables->area);
}

static void write_new_piece(uint64_t position, size_t size, void *user) {
    struct archive_tables *tables = ((struct area_saving *)user)->tables;
    struct saved_ring *saved = ((struct area_saving *)user)->saved;
    const uint64_t untouched = saved->geometry.area_bytes - saved->area_bytes;
    saved->area_bytes += size < untouched ? size : untouched;
    tables_take_reader_room(tables, size < untouched ? size : untouched, 0);
    if (saved->copy != NULL)
        ring_area_patch(saved->copy, position, tables->area.bytes + sizeof(struct archive_area), size);
    write_piece(tables, saved, position, size);
    carry_rotate_if_due(tables);
}

static size_t piece_bytes(const struct archive_tables *tables) {
    const uint64_t part_bytes = tables->file->rotation.part_bytes;
    return part_bytes != 0 && part_bytes < PIECE_BYTES ? part_bytes / 8 * 8 : PIECE_BYTES;
}

void area_chunks_write_new(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring) {
    char *piece = piece_room(tables);
    if (piece != NULL)
        ring_area_visit(ring, &saved->area_end, piece, piece_bytes(tables), write_new_piece,
                        &(struct area_saving){tables, saved});
}

bool area_chunks_write_up_to(struct archive_tables *tables, struct saved_ring *saved, const struct ring *ring,
                             uint64_t end) {
    char *piece = piece_room(tables);
    saved->area_end = saved->area_end > RING_AREA_FIRST_POSITION ? saved->area_end : RING_AREA_FIRST_POSITION;
    while (saved->area_end < end) {
        const uint64_t position = saved->area_end;
        const size_t size = end - position < piece_bytes(tables) ? end - position : piece_bytes(tables);
        if (piece == NULL || !ring_area_read(ring, position, piece, size))
            return false;
        saved->area_end += size;
        write_new_piece(position, size, &(struct area_saving){tables, saved});
    }
    return true;
}

void area_chunks_write_saved(struct archive_tables *tables, struct saved_ring *saved, struct ring_span span) {
    char *piece = piece_room(tables);
    for (uint64_t at = span.start; piece != NULL && at < span.end; at += PIECE_BYTES) {
        const size_t size = span.end - at < PIECE_BYTES ? span.end - at : PIECE_BYTES;
        if (ring_area_read(saved->copy, at, piece, size))
            write_piece(tables, saved, at, size);
    }
}
