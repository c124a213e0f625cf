/* Names the native frames at a return address, from the symbols and the debugging information of its binary. */
#ifndef DEVLOG_STACK_SYMBOLS_H
#define DEVLOG_STACK_SYMBOLS_H

#include "stack/interned.h"

#define SYMBOLS_MOST_INLINED 24U

/* The frames at one return address. There are several where calls were inlined, the innermost first. */
struct code_place {
    struct interned interned;
    bool is_devlogs;     /* The address is in this library, which is not the program itself. */
    bool is_interpreter; /* It is in the Python interpreter's own binary. */
    uint32_t count;
    const struct stack_frame *frames[];
};

/* Returns NULL if there is no room. The caller holds no lock. The first address in each binary reads its symbols, which
 * can take a good part of a second. `era` must change whenever a library has been unloaded. */
const struct code_place *symbols_find(uintptr_t return_address, uint64_t era);

/* How many libraries the process has loaded and unloaded so far. */
struct loader_counts {
    unsigned long long loads;
    unsigned long long unloads;
};
struct loader_counts symbols_loader_counts(void);

#endif
