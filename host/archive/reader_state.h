/* What an archive's reader is made of. Only reader.c and reader_parts.c include this. */
#ifndef DEVLOG_ARCHIVE_READER_STATE_H
#define DEVLOG_ARCHIVE_READER_STATE_H

#include "archive/chain.h"
#include "archive/chunk.h"
#include "archive/columns.h"
#include "archive/reader.h"

struct known_ring {
    struct ring *ring; /* NULL until it is introduced. */
    uint64_t next_seq; /* The seq after the last entry that was given. */
    uint64_t end_seq;  /* The seq after its last entry, by the end chunk. */
    uint64_t records;  /* How many records it has had so far, whether they were given or rotated away. */
    uint64_t launches; /* How many launches it had when the reader last passed over parts. */
    uint64_t skipped;  /* How many launches after those the last gap cost, until the next save shows the rest. */
    bool has_overflow;
    uint64_t area_bytes;  /* How much memory its area has taken so far. */
    uint64_t damage_seen; /* The reader's `mishaps` at this ring's last entry. */
};

struct archive_reader {
    struct chain chain;
    struct scanner scanner; /* It reads the first file of the chain. */
    struct columns columns;
    struct process *process;
    char name[PATH_MAX];
    struct known_ring rings[ARCHIVE_MAX_RINGS];
    uint32_t ring_count;
    uint64_t table_bytes; /* The memory that the rings' copies have taken. */
    archive_unknown_function unknown;
    void *user;
    struct problem too_new; /* Why a ring of a later release was refused, or empty. */

    uint64_t mishaps; /* Counts damaged chunks, and the entries that they left unreadable. */
    uint64_t damaged_chunks;
    uint64_t first_damage;
    struct series_path damaged_file; /* The file that has the first damage. */
    uint64_t missing_part;           /* The first part that should be between two others and isn't whole, or 0. */
    bool looked_ahead;
    bool looking_ahead;
    bool tables_due; /* A save of the tables is whole, and the caller has yet to be told. */
    bool cut;
    bool ended;
    bool process_ended;

    bool following;
    bool lacks_earlier; /* The parts before this file were rotated away unread. */
    bool in_carried;    /* What this part carries over from those is still to be read. */
    bool continued;     /* This part has said that it has a successor. */
    bool stopped_early; /* Reading has ended with this part, though the archive goes on. */
    bool lacks_later;   /* That is because its successor is nowhere to be found. */

    struct known_ring *held; /* The ring of `entry`, if that has yet to be given. */
    struct entry entry;
    struct entry loss;
    int64_t time_ns;    /* The time of the last entry that was given. */
    struct buffer body; /* The body of `entry`. */
};

/* Call this at the end of a file that will grow no more. Returns false unless the reader has gone on to another part.
 */
bool reader_enter_next_part(struct archive_reader *reader);

/* Takes a chunk of struct archive_earlier. Returns false if it is malformed. */
bool reader_apply_earlier(struct archive_reader *reader, const struct buffer *payload);

/* Call this before the tables are shown. A part may bring back a launch that was rotated away, when it stores the time
 * at which that launch finished. Such a launch is taken out of the count of those that are gone. */
void reader_recount_rotated(struct archive_reader *reader);

#endif
