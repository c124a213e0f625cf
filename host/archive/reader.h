/* Reads an archive, holding one chunk in memory. */
#ifndef DEVLOG_ARCHIVE_READER_H
#define DEVLOG_ARCHIVE_READER_H

#include "ring/entry.h"
#include "ring/ring_set.h"

struct archive_reader;

/* Whether these first bytes of a file are an archive's, or as much of one's as there is. */
bool archive_has_magic(const void *bytes, size_t size);

/* It owns `fd`, even when it fails. Rings are added to `process`, and patched, as their chunks are read. The first is
 * there on return, unless the file is cut before it. A damaged chunk sets the process's `damaged`. A wrong, empty or
 * newer file is refused by `name`. */
struct archive_reader *archive_open(int fd, const char *name, struct process *process, struct problem *problem);
void archive_reader_close(struct archive_reader *reader);

enum archive_event {
    ARCHIVE_ENTRY,  /* An entry or a loss, valid until the next call. A damaged chunk is passed over, as a loss. */
    ARCHIVE_TABLES, /* One archive_save_tables has been applied whole. */
    ARCHIVE_CUT,    /* The file stops here with no end mark. If its writer is alive, call again later. */
    ARCHIVE_END
};

enum archive_event archive_next(struct archive_reader *reader, const struct entry **entry);

/* Whether a live process is still writing it. */
bool archive_is_live(const struct archive_reader *reader);

/* After ARCHIVE_END: whether the process had ended, as archive_close was told. */
bool archive_process_ended(const struct archive_reader *reader);

/* False if nothing is missing so far. Otherwise says what is: the damaged chunks, or where the file is cut. */
bool archive_damage(const struct archive_reader *reader, struct problem *problem);

#endif
