/* What the user asked for, already checked. session/options.c fills it in. */
#ifndef DEVLOG_BASE_SETTINGS_H
#define DEVLOG_BASE_SETTINGS_H

#include "base/statement_filter.h"

#include <devlog/detail/layout.h>
#include <devlog/devlog.h>

#include <limits.h>
#include <stdbool.h>

struct settings {
    devlog_output output; /* Already resolved: never DEVLOG_OUTPUT_DEFAULT. */
    devlog_level level;   /* Already resolved: never DEVLOG_LEVEL_DEFAULT. */
    devlog_inspect inspect;
    devlog_journal journal;
    bool overwrite;
    bool strict;
    bool marks_off;
    struct statement_filter filter;
    int64_t stall_ns;
    uint64_t device_ring_bytes;
    uint64_t host_ring_bytes;
    bool has_ring_size;  /* The user chose those sizes. */
    int32_t rank;        /* The launcher's rank, or -1 if there is none. */
    char file[PATH_MAX]; /* The archive's absolute path, with %p and %r replaced, or empty. */
    uint64_t file_bytes; /* The size within which the archive rotates, or 0 if it doesn't. */
    char dir[PATH_MAX];
    devlog_callback callback;
    void *user;
};

#endif
