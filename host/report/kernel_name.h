/* Takes a kernel's demangled name apart. Names are users' text, and may have been cut anywhere. */
#ifndef DEVLOG_REPORT_KERNEL_NAME_H
#define DEVLOG_REPORT_KERNEL_NAME_H

#include "base/buffer.h"

/* Adds the name, unescaped and without its result. One that is longer than `columns` loses first its namespaces, then
 * its parameters, and then all its template's arguments but those that tell it from its siblings. It may still be too
 * long. */
void kernel_name_add_short(struct buffer *out, const char *name, size_t columns);

struct name_part {
    const char *text;
    size_t bytes;
};

/* Stores the types of the kernel's parameters. Returns false unless the name lists exactly `count` of them. */
bool kernel_name_types(const char *name, struct name_part *types, size_t count);

#endif
