/* The version and the levels, for both host code and kernels. */
#ifndef DEVLOG_LEVEL_H
#define DEVLOG_LEVEL_H

#define DEVLOG_VERSION "1.1.0"

typedef enum devlog_level {
    DEVLOG_LEVEL_DEFAULT = 0, /* info */
    DEVLOG_LEVEL_DEBUG = 10,
    DEVLOG_LEVEL_INFO = 20,
    DEVLOG_LEVEL_WARN = 30,
    DEVLOG_LEVEL_ERROR = 40,
    DEVLOG_LEVEL_OFF = 100 /* Only failures, marks and progress. */
} devlog_level;

#endif
