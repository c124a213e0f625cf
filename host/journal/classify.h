/* Tells an inspection what lies at an address. It makes no CUDA call, so it works while the driver is busy with a dump.
 *
 * A classifier belongs to one thread. Open it as soon as the dump begins, while memory is still as the fault left it.
 */
#ifndef DEVLOG_JOURNAL_CLASSIFY_H
#define DEVLOG_JOURNAL_CLASSIFY_H

#include "inspect/inspection.h"

/* Copies the allocations and reads the address space, which takes a few milliseconds. It also gives the rings what a
 * report needs to call a pointer the host's. Returns NULL if memory ran out. */
struct classifier *classifier_open(void);

/* This is an inspect_hints.classify, whose `user` is a classifier or NULL. */
struct inspected_memory classifier_classify(void *user, uint64_t address, uint64_t bytes);

void classifier_close(struct classifier *classifier);

#endif
