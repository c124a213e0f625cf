/* Keeps the library from confusing the standard streams with other files. Any thread may call these. */
#ifndef DEVLOG_BASE_DESCRIPTORS_H
#define DEVLOG_BASE_DESCRIPTORS_H

#include <stdbool.h>

/* Occupies the numbers of closed standard streams, so that a file that the library or the driver opens meanwhile can't
 * take one and be printed over. Returns a bit for each number, for descriptors_release. */
unsigned descriptors_hold_standard(void);
void descriptors_release(unsigned held);

/* Whether descriptor 2 is still a stream for messages, and not closed or a data file that took its number. A stderr
 * that the program has redirected counts as a stream. Call it now and then, since it remembers having seen 2 closed.
 * It leaves errno alone. */
bool descriptors_stderr_is_stream(void);

#endif
