/* Reads an archive, holding one chunk in memory. A reader belongs to one thread, and blocks only to read its file. */
#ifndef DEVLOG_ARCHIVE_READER_H
#define DEVLOG_ARCHIVE_READER_H

#include "base/buffer.h"
#include "ring/entry.h"
#include "ring/ring_set.h"

struct archive_reader;

/* Whether these first bytes of a file are an archive's, or as much of one's as there is. */
bool archive_has_magic(const void *bytes, size_t size);

/* Opens an archive. The reader owns `fd`, and a failure closes it. Rings are added to `process`, and patched, as their
 * chunks are read. The first ring is there on return, unless the file is cut before it. A damaged chunk sets the
 * process's `damaged`. A wrong, empty or newer file is refused, and the problem calls it `name`.
 * If the file is any part of a rotating archive, `name` must be its path, and all the parts are read as one. */
struct archive_reader *archive_open(int fd, const char *name, struct process *process, struct problem *problem);
void archive_reader_close(struct archive_reader *reader);

/* Copies the identity of an archive's first ring, reading no further than that. Returns false if the file has none, or
 * is no archive that this build reads. The caller goes on owning `fd`. */
bool archive_read_identity(int fd, struct ring_identity *identity);

/* Has `each` called for every chunk of a kind that this build doesn't know, in order. Those that archive_open passed
 * are given at once, so call this before the first archive_next. The payload is valid only during the call. */
typedef void (*archive_unknown_function)(uint32_t kind, const struct buffer *payload, void *user);
void archive_watch_unknown(struct archive_reader *reader, archive_unknown_function each, void *user);

/* Makes reading go on into the parts that are begun later. Otherwise it ends with those that archive_open found. */
void archive_follow(struct archive_reader *reader);

enum archive_event {
    ARCHIVE_ENTRY,  /* An entry or a loss, valid until the next call. A damaged chunk is passed over, as a loss. */
    ARCHIVE_TABLES, /* One archive_save_tables has been applied whole. */
    ARCHIVE_CUT,    /* The file stops here with no end mark. If its writer is alive, call again later. */
    ARCHIVE_END
};

/* Reads on to the next event. `*entry` is set for ARCHIVE_ENTRY, and is otherwise NULL. */
enum archive_event archive_next(struct archive_reader *reader, const struct entry **entry);

/* Whether a live process is still writing the archive. */
bool archive_is_live(const struct archive_reader *reader);

/* Whether the process had ended when the archive was closed. Ask only after ARCHIVE_END. */
bool archive_process_ended(const struct archive_reader *reader);

/* Whether ARCHIVE_END was only the end of the parts that were read, and the archive goes on in a later one. */
bool archive_stopped_early(const struct archive_reader *reader);

/* Returns false if rotation has kept nothing from this reader so far. Otherwise the note says what it has. */
bool archive_rotation(const struct archive_reader *reader, struct problem *note);

/* Returns false if nothing is missing so far. Otherwise the problem says what is damaged, or where the file is cut. */
bool archive_damage(const struct archive_reader *reader, struct problem *problem);

#endif
