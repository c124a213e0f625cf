/* The functions that a module's statements reach at run time, and the public ones that don't take the session's lock.
 */
#include "base/doze.h"
#include "base/notice.h"
#include "context/host_threads.h"
#include "context/modules.h"
#include "cuda/build_variant.h"
#include "drain/drain.h"
#include "journal/kernels.h"
#include "journal/launcher.h"
#include "session/exit.h"
#include "session/fault.h"
#include "session/first_copy.h"
#include "session/note.h"
#include "session/session.h"
#include "stack/stack.h"

#include <stdarg.h>
#include <stdio.h>

static int launch(const struct devlog_launch_call *call) {
    /* The preloaded library journals the launch when it reaches the driver. */
    return build_variant_wrapped ? call->launch(call->context) : launcher_run_linked(call);
}

static void before_abort(void) {
    if (host_threads_level() == DEVLOG_STOPPED)
        return;
    /* If a GPU's error has been told already, no report follows to deliver the assertion. */
    if (!drain_is_this_thread())
        drain_flush(RING_EVERYTHING);
    fault_report();
    fault_review_report();
}

static void remove_module(const struct devlog_module *module) {
    modules_remove(module);
    kernels_expire();
    stack_expect_unload();
}

__attribute__((constructor)) static void connect_writers(void) {
    host_threads_library.launch = launch;
    host_threads_library.before_abort = before_abort;
    host_threads_library.remove_module = remove_module;
    note_connect(&host_threads_library);
}

const struct devlog_library *devlog_add_module(const struct devlog_module *module) {
    FORWARD(devlog_add_module, (module));
    if (!modules_layout_served(module->layout))
        return NULL;
    /* The preloaded library binds a module by name, ahead of its first launch. */
    modules_add(module, !build_variant_wrapped);
    exit_watch();
    if (build_variant_wrapped)
        session_start_host();
    return &host_threads_library;
}

int devlog_bind_module(void *cu_module) {
    FORWARD(devlog_bind_module, (cu_module));
    struct context *context = build_variant_wrapped ? session_start_context() : context_current();
    if (context == NULL) {
        notice("devlog_bind_module: logging hasn't started in the current context; call devlog_start first");
        return DEVLOG_ERROR_STATE;
    }
    const int status = cu_module != NULL ? modules_bind_by_name(context, cu_module) : DEVLOG_ERROR_CUDA;
    if (status == DEVLOG_ERROR_CUDA)
        notice(
            "devlog_bind_module: the driver refused the module; pass a CUmodule that is loaded in the current context");
    /* A module with no statements needs nothing, so a caller may bind all that it loads. */
    return status == DEVLOG_ERROR_STATE ? DEVLOG_OK : status;
}

void devlog_note(const char *format, ...) {
    if (build_variant_wrapped)
        session_start_host();
    if (first_copy.devlog_note == NULL && host_threads_level() > DEVLOG_LEVEL_INFO)
        return;
    char text[NOTE_BYTES + 3]; /* Room for a newline that is dropped, one more byte to show a cut, and the NUL. */
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (length < 0)
        return;
    FORWARD_VOID(devlog_note, ("%s", text));
    if (length > 0 && (size_t)length < sizeof text && text[length - 1] == '\n')
        text[length - 1] = '\0';
    note_write(text);
    doze_rouse_drain();
}

const char *devlog_strerror(int status) {
    static const char *const texts[] = {
        [DEVLOG_OK] = "no error",
        [DEVLOG_ERROR_SETTING] = "a setting was bad, and was ignored",
        [DEVLOG_ERROR_SYSTEM] = "the system refused memory or a thread",
        [DEVLOG_ERROR_CUDA] = "the CUDA driver refused",
        [DEVLOG_ERROR_VERSION] = "the program was built for a newer devlog, or its options have no size",
        [DEVLOG_ERROR_STATE] = "the call is not possible here: before the start, after the exit, or in the callback",
        [DEVLOG_ERROR_TIMEOUT] = "the output is blocked, or another thread held the library up"};
    return (size_t)status < sizeof texts / sizeof *texts ? texts[status] : "unknown status";
}

const char *devlog_version(void) {
    return DEVLOG_VERSION;
}
