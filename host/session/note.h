/* Lets the library's C code write a record. */
#ifndef DEVLOG_SESSION_NOTE_H
#define DEVLOG_SESSION_NOTE_H

#include <devlog/detail/layout.h>

#define NOTE_BYTES 1024U

#ifdef __cplusplus
extern "C" {
#endif

void note_connect(const struct devlog_library *library);
void note_write(const char *text);

#ifdef __cplusplus
}
#endif

#endif
