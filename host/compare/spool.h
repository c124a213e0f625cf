/* Keeps entries to be read again in order: a few megabytes in memory, and the rest in a temporary file.
 *
 * A spool and its readers belong to one thread at a time. The file has no name, so it goes when the process ends. */
#ifndef DEVLOG_COMPARE_SPOOL_H
#define DEVLOG_COMPARE_SPOOL_H

#include "base/buffer.h"
#include "ring/entry.h"

/* What the spools and sorters of one job may use. Threads may share it. */
struct scratch {
    const char *folder;  /* Where temporary files go. */
    size_t memory_bytes; /* How much a sorter holds before it writes to a file. A spool holds a quarter of that. */
    uint64_t warn_bytes;
    void (*warn)(const struct scratch *scratch); /* Called once, on any thread, when the files pass `warn_bytes`. */

    /* The rest starts as zero, and is changed atomically. */
    uint64_t file_bytes;
    bool warned;
    int error; /* The first errno. After it, spools and sorters drop what they are given, and give nothing. */
};

void scratch_fail(struct scratch *scratch, int error);

static inline bool scratch_failed(const struct scratch *scratch) {
    return __atomic_load_n(&scratch->error, __ATOMIC_RELAXED) != 0;
}

#define ITEM_KEY_WORDS 4U

/* An entry, with what a comparison has worked out about it. */
struct item {
    _Alignas(16) uint64_t key[ITEM_KEY_WORDS]; /* What a sorter orders by, most significant first. */
    uint64_t step;
    uint32_t stream;
    uint32_t statement;
    struct entry entry;
};

/* Items are stored as their differences from the one before, so writer and reader each keep that one. */
struct spool_context {
    struct item item;
    uint64_t changed; /* A mask of the 32-bit words in which it differed from the one before it. */
};

/* Set `scratch`, and zero the rest, to begin. */
struct spool {
    struct scratch *scratch;
    int fd; /* Valid only if `has_file`. */
    bool has_file;
    uint64_t file_bytes;
    struct buffer pending; /* The bytes that follow those in the file. */
    struct spool_context last;
};

/* Copies an item and its entry's body. The entry's ring must stay open. */
void spool_add(struct spool *spool, const struct item *item);

/* Returns the position of the spool's end, at which a reader can then start or stop. A new spool starts at 0. */
uint64_t spool_mark(struct spool *spool);

/* Frees the memory and the file, and leaves an empty spool. */
void spool_clear(struct spool *spool);

#define SPOOL_WINDOW_BYTES 16384U

struct spool_reader {
    const struct spool *spool;
    uint64_t position; /* That of the byte after the window's last. */
    uint64_t end;
    size_t used;
    size_t filled;
    struct spool_context last; /* `last.item` is what spool_next read. */
    uint8_t window[SPOOL_WINDOW_BYTES];
};

/* Starts to read between two marks that follow one another. */
void spool_read_from(struct spool_reader *reader, const struct spool *spool, uint64_t start, uint64_t end);

/* Reads the next item but for its body, or returns false. Call spool_take before the next call. */
bool spool_next(struct spool_reader *reader);

/* Copies out the item that spool_next read, with its body in `body`. Returns false on a failure. */
bool spool_take(struct spool_reader *reader, struct item *item, struct buffer *body);

#endif
