/* Wraps payloads as chunks, and finds the whole ones in a file. A packer or a scanner belongs to one thread. */
#ifndef DEVLOG_ARCHIVE_CHUNK_H
#define DEVLOG_ARCHIVE_CHUNK_H

#include "archive/format.h"
#include "base/buffer.h"

#define ZLIB_CONST
#include <zlib.h>

/* Zero a packer to begin, and don't move it. One packer is for either entries or the other kinds, but not both. */
struct packer {
    z_stream stream;
    struct buffer chunk; /* The last chunk that was packed, with its header. */
};

/* Replaces the packer's chunk. Returns false if memory ran out, now or while `payload` was filled. */
bool packer_pack(struct packer *packer, uint32_t kind, uint64_t number, const struct buffer *payload);
void packer_free(struct packer *packer);

/* Zero a scanner, and set `fd` and `offset`, to begin. Don't move it. */
struct scanner {
    int fd;
    uint64_t offset;    /* Where the next chunk should start. */
    uint64_t number;    /* The number that the next chunk should have. */
    bool searching;     /* The last header was damaged, so the next one must be searched for. */
    uint32_t only_kind; /* If this is set, chunks of other kinds are passed unread, with an empty payload. */
    int error;          /* The errno that ended the last call, or 0. */
    z_stream stream;
    struct buffer stored;

    uint64_t start; /* Where the last chunk, or damage, began. */
    uint32_t kind;
    struct buffer payload;
};

enum scan_result {
    SCAN_CHUNK,  /* The scanner's `kind` and `payload` hold a whole chunk. */
    SCAN_DAMAGE, /* Something damaged, missing or repeated was passed over. */
    SCAN_SHORT   /* No whole chunk follows, for now. */
};

enum scan_result scanner_next(struct scanner *scanner);
void scanner_free(struct scanner *scanner);

#endif
