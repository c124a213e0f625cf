/* Finds the driver's entry points, and hands out wrappers in their place. Any thread may make these calls. */
#ifndef DEVLOG_PRELOAD_ENTRY_POINTS_H
#define DEVLOG_PRELOAD_ENTRY_POINTS_H

#include "cuda/driver.h"
#include "preload/entry_table.h"

/* Each wrapped entry point gives the function wrap_NAME, its type NAME_function, and the constant ENTRY_NAME. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ENTRY_DECLARE(name, symbol, base, version, per_thread, parameters)                                             \
    typedef CUresult name##_function parameters;                                                                       \
    name##_function wrap_##name;
WRAPPED_ENTRY_POINTS(ENTRY_DECLARE)
// NOLINTEND(bugprone-macro-parentheses)

#define ENTRY_NUMBER(name, symbol, base, version, per_thread, parameters) ENTRY_##name,
enum entry_point { WRAPPED_ENTRY_POINTS(ENTRY_NUMBER) ENTRY_FIRST_FORWARDED };

typedef void any_function(void);

struct entry_row {
    const char *symbol;
    const char *base; /* The name that cuGetProcAddress knows it by. */
    int version;
    bool per_thread;     /* In this variant, stream 0 means the calling thread's own stream. */
    uint8_t role;        /* enum role */
    int8_t stream;       /* Which argument is the stream, or ARGUMENT_NONE or ARGUMENT_DEFAULT. */
    int8_t argument;     /* Which argument the role looks at, or ARGUMENT_NONE. */
    any_function *typed; /* Its own wrapper, or NULL if it is forwarded. */
};

#define ARGUMENT_NONE (-1)
#define ARGUMENT_DEFAULT (-2) /* The call has no stream argument, and uses the default stream. */

/* The row of an entry point. Those that the table doesn't list share one row, whose role is ROLE_PLAIN. */
const struct entry_row *entry_row(size_t entry);

/* The driver's own function. If no driver is loaded, or it lacks this one, this is a stand-in that returns an error.
 * The first call for each entry point takes the loader's lock. */
any_function *entry_real(size_t entry);
#define REAL(name) ((name##_function *)entry_real(ENTRY_##name))

static inline CUstream stream_meant(CUstream stream, bool per_thread) {
    return stream == NULL && per_thread ? CU_STREAM_PER_THREAD : stream;
}

/* How many entry points the table lists, and the wrapper of each. */
size_t entry_count(void);
void *entry_wrapper(size_t entry);

/* The wrapper for what dlsym found under this name, or `found` itself if that isn't a function of the driver's. */
void *entry_wrap_symbol(const char *symbol, void *found);

#endif
