/* One process, read from its rings, from its archive, or from both with every record once.
 *
 * A source belongs to one thread, takes no lock, and blocks only to read files. */
#ifndef DEVLOG_READER_SOURCE_H
#define DEVLOG_READER_SOURCE_H

#include "archive/reader.h"
#include "process/process.h"
#include "ring/entry.h"

struct source;

/* Opens a process's folder, a ring's file or an archive. */
struct source *source_open(const char *path, struct problem *problem);
void source_close(struct source *source);

/* ---- Call these before the first source_peek. ---- */

/* Whether both sources are parts of one process. */
bool source_same_process(const struct source *a, const struct source *b);

/* Takes what `other`, a part of the same process, adds, and closes `other`. Returns false if that was a second,
 * different archive, which is left out. */
bool source_join(struct source *source, struct source *other);

/* Adds the archive that a folder's rings name, or the rings in `folder` that were being written to this archive. */
void source_complete(struct source *source, const char *folder);

/* Whether the file at `path` is the source's archive, or a part of it. */
bool source_reads_archive(const struct source *source, const char *path);

/* Makes reading go on for as long as the process lives. Otherwise reading ends with what is stored. */
void source_follow(struct source *source);

/* Has `changed` called after each save of the tables in an archive, whenever source_refresh finds that a live journal
 * has filled an eighth of its slots, and once at the end. */
void source_watch_tables(struct source *source, void (*changed)(struct process *process, void *user), void *user);

/* Has `each` called for every chunk in the source's archive whose kind this build doesn't know. */
void source_watch_unknown(struct source *source, archive_unknown_function each, void *user);

/* ---- Reading. ---- */

/* The process, to one of whose rings every entry belongs. It has no ring if an archive is cut before the first. */
struct process *source_process(struct source *source);

/* The identity of the first ring, or NULL if there is no ring. */
const struct ring_identity *source_identity(const struct source *source);

/* The next entry or loss, or NULL if there is none for now. It stays valid, and stays next, until source_advance. */
const struct entry *source_peek(struct source *source);
void source_advance(struct source *source);
bool source_ended(const struct source *source);

/* Call this between reads when following. It learns of new rings and of the process's death, and reads that part of the
 * tables again. */
void source_refresh(struct source *source, enum ring_part part);

/* Whether the process was alive when last looked at. An archive that was saved from a live process isn't live. */
bool source_is_live(const struct source *source);

/* Returns false unless rotation has kept more of the archive from this source since the last call. Then the note says
 * how much in all, and the caller must pass it on to the user. It is no failure. */
bool source_rotation(struct source *source, struct problem *note);

/* Ask after the end. Returns false if all was there. Otherwise the problem says what is damaged or cut short. */
bool source_damage(const struct source *source, struct problem *problem);

#endif
