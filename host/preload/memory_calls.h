/* Notes what the driver's allocators give and take back. It runs on the program's own thread, with no lock held. */
#ifndef DEVLOG_PRELOAD_MEMORY_CALLS_H
#define DEVLOG_PRELOAD_MEMORY_CALLS_H

#include "preload/roles.h"

/* Call this once a call of a role from ROLE_ANY_NODE on has succeeded. `called` is the memory clock from before the
 * call. */
void memory_note_call(const struct forwarded *call, uint64_t called);

#endif
