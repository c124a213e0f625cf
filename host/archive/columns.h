/* Turns entries into the payload of a chunk, and back: columns of differences, split into planes of bytes. */
#ifndef DEVLOG_ARCHIVE_COLUMNS_H
#define DEVLOG_ARCHIVE_COLUMNS_H

#include "archive/format.h"
#include "base/buffer.h"
#include "ring/entry.h"

/* The state of one pass over a payload. It belongs to one thread at a time. Zero it to begin. */
#define DECODER_RUN 32U

struct columns {
    struct buffer shapes; /* The payload's shapes, each with how far the pass has come in its columns. */
    struct buffer firsts; /* For each word of each shape, its value in the first record of the last entry. */
    uint8_t *planes;
    uint32_t word_count;
    uint32_t entry_count;
    uint32_t next;                                  /* The index of the next entry. */
    uint32_t fields[FIELD_COUNT];                   /* The last entry's fields, from which the next one's differ. */
    uint32_t differences[FIELD_COUNT][DECODER_RUN]; /* Those differences, for the run of entries being decoded. */
};

void columns_free(struct columns *columns);

#define ENCODER_SHAPE_SLOTS 256U

/* Collects entries for one chunk. Zero it to begin. */
struct encoder {
    struct columns columns;
    struct buffer rows;                          /* Each entry's fields, then its body. */
    uint32_t recent_shapes[ENCODER_SHAPE_SLOTS]; /* A cache of shapes' indexes, by hash. */
    size_t ring_bytes;                           /* About how many bytes the entries took in their rings. */
};

/* Copies an entry or a loss. The payload will be less than four times `ring_bytes`, plus a header. */
void encoder_add(struct encoder *encoder, uint32_t ring, const struct entry *entry);

/* Replaces `payload` with all that was added, and empties the encoder. If memory ran out, the payload's `failed` is
 * set. */
void encoder_finish(struct encoder *encoder, struct buffer *payload);
void encoder_free(struct encoder *encoder);

/* Begins a pass over a payload, which must outlive it. Returns false if the payload is malformed. */
bool decoder_begin(struct columns *columns, const struct buffer *payload);

static inline bool decoder_has_more(const struct columns *columns) {
    return columns->next < columns->entry_count;
}

/* Fills in all of the next entry but its ring and site, and returns its shape, which names those. Its body goes in
 * `room`. NULL means that the payload is malformed or memory ran out, and that the pass is over. */
const struct archive_shape *decoder_next(struct columns *columns, struct entry *entry, struct buffer *room);

#endif
