/* What the user asked for: the options, overridden by the environment. */
#ifndef DEVLOG_RUNTIME_SETTINGS_H
#define DEVLOG_RUNTIME_SETTINGS_H

#include <devlog/detail/layout.h>
#include <devlog/devlog.h>

#include <limits.h>
#include <stdbool.h>

struct settings {
    devlog_output output; /* Never DEFAULT, */
    devlog_level level;   /* nor this. */
    bool overwrite;
    bool filtered;
    struct devlog_range filter[6];
    int64_t stall_ns;
    uint64_t device_ring_bytes;
    uint64_t host_ring_bytes;
    int32_t rank;        /* -1 if there is none */
    char file[PATH_MAX]; /* Absolute, with %p and %r replaced, or empty. */
    char dir[PATH_MAX];
    devlog_callback callback;
    void *user;
};

/* A bad setting is reported and left at its default, and the status is then DEVLOG_ERROR_SETTING.
 * With DEVLOG_ERROR_VERSION, `settings` is unusable. */
int settings_read(const devlog_options *options, struct settings *settings);

#endif
