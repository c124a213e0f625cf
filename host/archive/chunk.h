/* Wraps payloads as chunks, and finds the whole ones in a file. */
#ifndef DEVLOG_ARCHIVE_CHUNK_H
#define DEVLOG_ARCHIVE_CHUNK_H

#include "archive/format.h"
#include "base/buffer.h"

#define ZLIB_CONST
#include <zlib.h>

/* Zero it to begin. It must not move. It packs either entries or the other kinds, but not both. */
struct packer {
    z_stream stream;
    struct buffer chunk; /* The last one packed. */
};

/* False if memory ran out, now or while `payload` was filled. */
bool packer_pack(struct packer *packer, uint32_t kind, uint64_t number, const struct buffer *payload);
void packer_free(struct packer *packer);

/* Zero it, and set `fd` and `offset`, to begin. It must not move. */
struct scanner {
    int fd;
    uint64_t offset; /* Of the next chunk. */
    uint64_t number; /* That it should have. */
    bool searching;
    int error; /* The errno that ended the last call, or 0. */
    z_stream stream;
    struct buffer stored;

    uint64_t start; /* Where the last chunk, or damage, began. */
    uint32_t kind;
    struct buffer payload;
};

enum scan_result {
    SCAN_CHUNK,
    SCAN_DAMAGE, /* Something was passed over. */
    SCAN_SHORT   /* No whole chunk follows, for now. */
};

enum scan_result scanner_next(struct scanner *scanner);
void scanner_free(struct scanner *scanner);

#endif
