/* Decides when this process's rings are made, used again, and removed. Call these under the session's lock, except
 * where one says otherwise. */
#ifndef DEVLOG_SESSION_RINGS_H
#define DEVLOG_SESSION_RINGS_H

#include "base/problem.h"
#include "base/settings.h"

/* Makes the host's ring, or uses the rings of an earlier start, which had the `old` settings. If those are the wrong
 * size or in the wrong folder and can't be replaced, it says so, and puts their size and folder in `settings`. */
bool rings_open(struct settings *settings, const struct settings *old, struct problem *problem);

/* Gives back the rings of old contexts that had nothing to show. */
void rings_reclaim_dead(void);

/* Notes whether a stop's last flush was answered, and whether the outputs then closed with every record. */
void rings_note_stop(bool flushed, bool closed);

/* Notes whether the rings hold findings now, for rings_show_nothing. It needs no lock. */
void rings_note_findings(void);

/* Whether the outputs have taken every record, and there were no findings when that was last noted. It needs no lock,
 * and is async-signal-safe. */
bool rings_show_nothing(void);

/* Stores the process's exit status in its host ring. It needs no lock. */
void rings_note_exit(int status);

/* Call it at exit. It removes the rings, unless they hold something that somebody may want. */
void rings_close(bool success);

#endif
