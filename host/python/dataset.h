/* Reads rings and archives for devlog.read. devlog/_reader.py declares these functions for ctypes.
 *
 * A dataset belongs to one thread at a time, and blocks only to read files. */
#ifndef DEVLOG_PYTHON_DATASET_H
#define DEVLOG_PYTHON_DATASET_H

#include "base/buffer.h"
#include "reader/merge.h"

#include <devlog/devlog.h>

struct dataset {
    struct merge merge;
    struct problem problem;
    struct buffer lines; /* What dataset_next_lines last gave. */
};

/* Returns an empty dataset, or NULL if memory ran out. */
DEVLOG_API struct dataset *dataset_open(void);
DEVLOG_API void dataset_close(struct dataset *dataset);

/* Each of these adds a process, with all its parts, before any reading. They return NULL, or else what is wrong. */
DEVLOG_API const char *dataset_add_path(struct dataset *dataset, const char *path);
DEVLOG_API const char *dataset_add_pid(struct dataset *dataset, int32_t pid);

/* Gives the next records as lines of exact JSON, which are valid until the next call. There are none at the end. */
DEVLOG_API const struct buffer *dataset_next_lines(struct dataset *dataset);

/* Call this at the end. Returns NULL, or else what is damaged or cut short. */
DEVLOG_API const char *dataset_damage(struct dataset *dataset);

#endif
