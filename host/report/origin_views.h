/* Shows who made a launch, with what, and what that memory was. Each call adds nothing where nothing is known. */
#ifndef DEVLOG_REPORT_ORIGIN_VIEWS_H
#define DEVLOG_REPORT_ORIGIN_VIEWS_H

#include "inspect/inspection.h"
#include "ring/journal_origins.h"

/* Adds whole lines on a launch's callers and arguments. At most `most` of them are about pointers, the suspicious ones
 * first. With 0, there is only one line, on the caller. */
void origin_add_text(struct buffer *out, const struct ring *ring, const struct launch *launch, size_t most);

/* Adds a phrase such as "  by step at train.py:12", for the end of a launch's line. */
void origin_add_caller(struct buffer *out, const struct ring *ring, const struct launch *launch);

/* These add `args`, `stack` and the like to an open JSON object. The brief form has only the user's own frames, and no
 * value for a large structure. */
void origin_add_json(struct buffer *out, const struct ring *ring, const struct launch *launch);
void origin_add_brief_json(struct buffer *out, const struct ring *ring, const struct launch *launch);

/* The history in which to look up the memory of a ring's fault. It is zeros for a core dump that has no ring. */
struct fault_memory {
    const struct ring *ring;
    struct memory_times times;
    int64_t launched_ns; /* This is 0 if the launch is unknown. Then `times` means the end of the history. */
};

/* `launch` is the one that faulted, or NULL. Now that its time is known, this also settles in the fault what the
 * process could not say of each address when it was inspected. */
struct fault_memory fault_memory_gather(const struct ring *ring, const struct launch *launch,
                                        struct inspected_fault *fault);

/* Finds the allocation that `memory` names. The result's `born` is 0 if the history doesn't have it. */
struct ring_allocation fault_memory_find(const struct fault_memory *history, const struct inspected_memory *memory);

/* Whether the allocation that `memory` names was freed, and the host has since mapped memory of its own at `address`.
 */
bool fault_memory_is_now_host(const struct fault_memory *history, const struct inspected_memory *memory,
                              uint64_t address);

/* These say where that allocation was made and freed: in whole lines, and as fields of an open JSON object. */
void fault_memory_add_text(struct buffer *out, const struct fault_memory *history,
                           const struct inspected_memory *memory);
void fault_memory_add_json(struct buffer *out, const struct fault_memory *history,
                           const struct inspected_memory *memory);

#endif
