/* Queues the journal's own work in a stream: writes, gates and markers. These calls take no lock of devlog's. */
#ifndef DEVLOG_JOURNAL_STREAM_OPS_H
#define DEVLOG_JOURNAL_STREAM_OPS_H

#include "context/context.h"
#include "cuda/marker.h"

#define STREAM_OPS_MOST 72U

/* Memory operations that go to the driver in one call, and that the stream carries out in order. Only `count` needs to
 * be set to begin. */
struct stream_ops {
    unsigned count;
    CUstreamBatchMemOpParams of[STREAM_OPS_MOST];
};

/* Holds the stream until the word at that address is 0. An address of 0 adds nothing. */
void stream_ops_add_gate(struct stream_ops *ops, uint64_t address);

void stream_ops_add_write32(struct stream_ops *ops, uint64_t address, uint32_t value);
void stream_ops_add_write64(struct stream_ops *ops, uint64_t address, uint64_t value);

/* Returns whether the driver took them. */
bool stream_ops_queue(struct stream_ops *ops, CUstream stream);

/* Launches a marker. Returns false if the context has no marker kernel, or the driver refused it. */
bool stream_queue_marker(const struct context *context, CUstream stream, struct marker *marker);

#endif
