/* The words that the GPU stores for the journal. docs/protocol.md explains tracks, branches and tags. */
#ifndef DEVLOG_JOURNAL_WRITES_H
#define DEVLOG_JOURNAL_WRITES_H

#include "context/context.h"

uint64_t writes_tag_address(const struct context *context, uint32_t tag);

struct journal_write writes_set_branch(const struct context *context, uint32_t branch, uint32_t value);
struct journal_write writes_set_tag(const struct context *context, uint32_t tag, const struct ring_kernel *kernel,
                                    uint32_t low);
struct journal_write writes_set_tag_high(const struct context *context, uint32_t tag, uint32_t high);
struct journal_write writes_clear_tag(const struct context *context, uint32_t tag);

/* Says that a track has finished this launch. */
struct journal_write writes_finish(const struct context *context, uint32_t index, uint64_t number);

#endif
