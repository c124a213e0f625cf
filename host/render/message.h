/* Formats a record's message, as printf would. The result is raw: the caller escapes it for its medium. */
#ifndef DEVLOG_RENDER_MESSAGE_H
#define DEVLOG_RENDER_MESSAGE_H

#include "base/buffer.h"
#include "ring/record.h"

/* For any kind: a failure's begins with its expression, and a loss's names the setting that cures it. */
void message_add(struct buffer *buffer, const struct devlog_record *record);

/* Only the site's format with the record's values, whatever its kind. */
void message_add_formatted(struct buffer *buffer, const struct devlog_record *record);

/* One value, as %v prints it. */
void message_add_value(struct buffer *buffer, const struct value *value);

#endif
