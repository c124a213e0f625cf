/* Lets the library's C code write a record. */
#ifndef DEVLOG_SESSION_NOTE_H
#define DEVLOG_SESSION_NOTE_H

#include <devlog/detail/layout.h>

#define NOTE_BYTES 1024U

#ifdef __cplusplus
extern "C" {
#endif

/* Gives the writer the library's table. Call it once, before any note. */
void note_connect(const struct devlog_library *library);

/* Writes `text` to the host's ring, from any thread. Logging must have started. Like a statement, it may wait for room.
 */
void note_write(const char *text);

#ifdef __cplusplus
}
#endif

#endif
