/* Says which thread of which launch made a record, without its values. */
#ifndef DEVLOG_COMPARE_RECORD_PLACE_H
#define DEVLOG_COMPARE_RECORD_PLACE_H

#include "render/text.h"

/* Adds words such as "launch 20 block 77 thread 5", as a record's line has them. The entry needs no body. */
void record_place_add_text(struct buffer *out, const struct devlog_record *record, const struct text_style *style);

/* Adds the same as the fields of a record's JSON, with no comma before the first. */
void record_place_add_json(struct buffer *out, const struct devlog_record *record);

/* Adds a number as JSON, with the fewest digits that read back the same. */
void json_add_double(struct buffer *out, double number);

#endif
