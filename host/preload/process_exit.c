/* Wraps the ways in which a process ends without running its exit handlers. */
#include "session/session.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Python's workers leave this way, with no exit handlers, and would otherwise look as if they had been killed. */
__attribute__((visibility("default"))) void
_exit(int status) { // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
    session_leave(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

__attribute__((visibility("default"))) void
_Exit(int status) { // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
    _exit(status);
}
