/* What the public accessors need to know beyond a record itself. */
#ifndef DEVLOG_RUNTIME_ACCESSORS_H
#define DEVLOG_RUNTIME_ACCESSORS_H

#include <stdint.h>

/* While devlog_take_failures calls back on this thread: how often that statement failed. Otherwise 0. */
extern _Thread_local uint64_t accessors_failure_count;

#endif
