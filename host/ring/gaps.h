/* Finds out where a ring's writers are, and takes a reader across the gaps in its log. Only reader.c calls this. */
#ifndef DEVLOG_RING_GAPS_H
#define DEVLOG_RING_GAPS_H

#include "ring/reader_state.h"

/* Moves the head past every valid entry in that many units. */
void gaps_scan(struct reader *reader, uint64_t from, uint64_t units);

/* Scans the whole ring. Entries at its start can be judged only once the rest is known, so those are scanned again. */
void gaps_scan_all(struct reader *reader);

/* Moves the cursor up to the oldest position that newer entries may have spared. */
void gaps_catch_up(struct reader *reader);

/* Call this when there is no valid entry at the cursor. Returns whether the cursor has moved to one. */
bool gaps_cross(struct reader *reader);

#endif
