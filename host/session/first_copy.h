/* Sends the public functions to the copy of the library that was loaded first, so that a process has one session.
 *
 * A program that opens libdevlog.so by its path gets a second copy if one is loaded already, as under `devlog run`.
 * Statements always find the first copy, by its soname. */
#ifndef DEVLOG_SESSION_FIRST_COPY_H
#define DEVLOG_SESSION_FIRST_COPY_H

#include <devlog/detail/layout.h>
#include <devlog/devlog.h>

DEVLOG_API const struct devlog_library *devlog_add_module(const struct devlog_module *module);

/* Every public function that touches the session or a record. */
// clang-format off
#define FORWARDED_FUNCTIONS(X)                                                                                         \
    X(devlog_add_module) X(devlog_start) X(devlog_flush) X(devlog_stop) X(devlog_set_level) X(devlog_note)             \
    X(devlog_take_failures) X(devlog_bind_module) X(devlog_record_kind) X(devlog_record_level) X(devlog_record_seq)    \
    X(devlog_record_time_ns) X(devlog_record_file) X(devlog_record_line) X(devlog_record_function)                     \
    X(devlog_record_device) X(devlog_record_block) X(devlog_record_thread) X(devlog_record_launch)                     \
    X(devlog_record_count) X(devlog_record_message) X(devlog_record_json) X(devlog_record_arg_text)                    \
    X(devlog_record_arg_count) X(devlog_record_arg_name) X(devlog_record_arg_int) X(devlog_record_arg_double)
// clang-format on

/* The first copy's functions, which are all NULL in the first copy itself. A constructor fills them in. */
// NOLINTBEGIN(bugprone-macro-parentheses)
struct first_copy {
#define FIRST_COPY_MEMBER(function) __typeof__(function) *function;
    FORWARDED_FUNCTIONS(FIRST_COPY_MEMBER)
#undef FIRST_COPY_MEMBER
};

extern __attribute__((visibility("hidden"))) struct first_copy first_copy;

/* Each of those functions begins with one of these, as in FORWARD(devlog_start, (options)). */
#define FORWARD(function, arguments)                                                                                   \
    if (first_copy.function != NULL)                                                                                   \
    return first_copy.function arguments

#define FORWARD_VOID(function, arguments)                                                                              \
    do {                                                                                                               \
        if (first_copy.function != NULL) {                                                                             \
            first_copy.function arguments;                                                                             \
            return;                                                                                                    \
        }                                                                                                              \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

#endif
