/* Decides when this process's rings are made, used again, and removed. The session's lock guards it. */
#ifndef DEVLOG_SESSION_RINGS_H
#define DEVLOG_SESSION_RINGS_H

#include "base/problem.h"
#include "base/settings.h"

/* Makes the host's ring, or uses those of an earlier start, which had the `old` settings. If they can't be replaced, it
 * says so, and puts their size and folder in `settings`. */
bool rings_open(struct settings *settings, const struct settings *old, struct problem *problem);

/* Gives back those of old contexts that had nothing to show. */
void rings_reclaim_dead(void);

/* Whether a stop's last flush was answered, and whether the outputs then closed with every record. */
void rings_note_stop(bool flushed, bool closed);

/* Whether that was so at every stop. */
bool rings_were_delivered(void);

/* At exit: removes the rings, unless they hold something that somebody may want. */
void rings_close(bool success);

#endif
