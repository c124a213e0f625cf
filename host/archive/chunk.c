/* Wraps payloads as chunks, and finds the whole ones in a file. */
#include "archive/chunk.h"

#include <errno.h>
#include <unistd.h>

#define RAW_DEFLATE (-15)
#define SEARCH_BYTES 4096U

static uint32_t crc_of(const void *bytes, size_t size) {
    return (uint32_t)crc32_z(0, bytes, size);
}

static uint32_t header_crc(const struct archive_chunk *header) {
    return crc_of(header, offsetof(struct archive_chunk, header_crc));
}

bool packer_pack(struct packer *packer, uint32_t kind, uint64_t number, const struct buffer *payload) {
    z_stream *stream = &packer->stream;
    /* Entries are stored as differences, in which repetition shows as runs. Looking only for runs is faster. */
    const int strategy = kind == ARCHIVE_CHUNK_ENTRIES ? Z_RLE : Z_DEFAULT_STRATEGY;
    const int ready = stream->state == NULL ? deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, RAW_DEFLATE, 8, strategy)
                                            : deflateReset(stream);
    if (ready != Z_OK || payload->failed)
        return false;
    struct archive_chunk header = {.kind = kind, .number = number, .raw_bytes = (uint32_t)payload->size};
    const size_t room = deflateBound(stream, payload->size);
    packer->chunk.size = 0;
    char *chunk = buffer_reserve(&packer->chunk, sizeof header + room);
    if (chunk == NULL)
        return false;
    stream->next_in = (const Bytef *)payload->bytes;
    stream->avail_in = header.raw_bytes;
    stream->next_out = (Bytef *)chunk + sizeof header;
    stream->avail_out = (uInt)room;
    if (deflate(stream, Z_FINISH) != Z_STREAM_END)
        return false;

    memcpy(header.marker, ARCHIVE_MARKER, sizeof header.marker);
    header.stored_bytes = (uint32_t)stream->total_out;
    header.stored_crc = crc_of(chunk + sizeof header, header.stored_bytes);
    header.header_crc = header_crc(&header);
    memcpy(chunk, &header, sizeof header);
    packer->chunk.size = sizeof header + header.stored_bytes;
    return true;
}

void packer_free(struct packer *packer) {
    deflateEnd(&packer->stream);
    buffer_free(&packer->chunk);
}

/* Returns how many bytes were read, which is less than `size` at the file's end or on an error. */
static size_t read_at(struct scanner *scanner, uint64_t offset, void *to, size_t size) {
    size_t done = 0;
    while (done < size) {
        const ssize_t got = pread(scanner->fd, (char *)to + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno == EINTR)
            continue;
        scanner->error = got < 0 ? errno : 0;
        if (got <= 0)
            break;
        done += (size_t)got;
    }
    return done;
}

static bool header_valid(const struct archive_chunk *header) {
    return memcmp(header->marker, ARCHIVE_MARKER, sizeof header->marker) == 0 &&
           header->header_crc == header_crc(header) && header->stored_bytes <= ARCHIVE_MAX_STORED_BYTES &&
           header->raw_bytes <= ARCHIVE_MAX_RAW_BYTES;
}

/* Moves to the next valid header. Returns false if the file ends first. */
static bool search(struct scanner *scanner) {
    char window[SEARCH_BYTES];
    struct archive_chunk header;
    for (size_t size; (size = read_at(scanner, scanner->offset, window, sizeof window)) >= sizeof header;) {
        for (size_t at = 0; at + sizeof header <= size; ++at, ++scanner->offset) {
            memcpy(&header, window + at, sizeof header);
            if (header_valid(&header))
                return true;
        }
    }
    return false;
}

static bool inflate_payload(struct scanner *scanner, const struct archive_chunk *header) {
    z_stream *stream = &scanner->stream;
    inflateReset(stream);
    stream->next_in = (const Bytef *)scanner->stored.bytes;
    stream->avail_in = header->stored_bytes;
    stream->next_out = (Bytef *)scanner->payload.bytes;
    stream->avail_out = header->raw_bytes + 1; /* With no room at all, zlib can't finish even an empty stream. */
    if (inflate(stream, Z_FINISH) != Z_STREAM_END || stream->total_out != header->raw_bytes)
        return false;
    scanner->payload.size = header->raw_bytes;
    return true;
}

enum scan_result scanner_next(struct scanner *scanner) {
    struct archive_chunk header;
    const bool resumes = scanner->searching;
    scanner->payload.size = 0;
    if ((resumes && !search(scanner)) || read_at(scanner, scanner->offset, &header, sizeof header) < sizeof header)
        return SCAN_SHORT;
    scanner->start = scanner->offset;
    scanner->searching = !header_valid(&header);
    if (scanner->searching)
        return SCAN_DAMAGE;
    if (header.number > scanner->number) {
        scanner->number = header.number;
        if (!resumes)
            return SCAN_DAMAGE; /* Whole chunks are missing. */
    }

    if (scanner->only_kind != 0 && header.kind != scanner->only_kind) {
        scanner->offset += sizeof header + header.stored_bytes;
        scanner->number += header.number == scanner->number;
        scanner->kind = header.kind;
        return SCAN_CHUNK;
    }
    if (buffer_reserve(&scanner->stored, header.stored_bytes) == NULL ||
        buffer_reserve(&scanner->payload, header.raw_bytes + 1) == NULL ||
        (scanner->stream.state == NULL && inflateInit2(&scanner->stream, RAW_DEFLATE) != Z_OK)) {
        scanner->error = ENOMEM;
        return SCAN_SHORT;
    }
    if (read_at(scanner, scanner->offset + sizeof header, scanner->stored.bytes, header.stored_bytes) <
        header.stored_bytes)
        return SCAN_SHORT;
    scanner->offset += sizeof header + header.stored_bytes;
    if (header.number < scanner->number)
        return SCAN_DAMAGE; /* A chunk that came twice would show its records twice. */
    ++scanner->number;
    scanner->kind = header.kind;
    const bool whole =
        crc_of(scanner->stored.bytes, header.stored_bytes) == header.stored_crc && inflate_payload(scanner, &header);
    return whole ? SCAN_CHUNK : SCAN_DAMAGE;
}

void scanner_free(struct scanner *scanner) {
    inflateEnd(&scanner->stream);
    buffer_free(&scanner->stored);
    buffer_free(&scanner->payload);
}
