/* Records as JSON. */
#ifndef DEVLOG_RENDER_JSON_H
#define DEVLOG_RENDER_JSON_H

#include "base/buffer.h"
#include "ring/record.h"

/* One object, with no newline. For a loss, pass any record of its entry. */
void json_add_record(struct buffer *buffer, const struct devlog_record *record);

/* A number, or a string if it is beyond 2^53. */
void json_add_unsigned(struct buffer *buffer, uint64_t number);

#endif
