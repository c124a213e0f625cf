/* Chooses the file for this process's archive, so that it replaces no evidence of the same run. */
#ifndef DEVLOG_DRAIN_ARCHIVE_FILE_H
#define DEVLOG_DRAIN_ARCHIVE_FILE_H

#include "archive/writer.h"

/* Creates the archive at `file`, or else at the first of file.2, file.3 and so on that holds no archive of this
 * process, of a relative, or of a live process. It stores the path in the host ring. On failure it says why, and
 * returns NULL. It rotates unless `limit_bytes` is 0. Call it under the session's lock. */
struct archive_writer *archive_file_open(const char *file, uint64_t limit_bytes, struct pool *pool);

/* Notes that this process's next start must keep the archive. Until then it is empty, and may be replaced. Any thread
 * may call it. */
void archive_file_keep(void);

#endif
