/* Wraps the calls in which something ends: a module, a context, the process, or a wait that may bring an error. */
#include "journal/kernels.h"
#include "preload/entry_points.h"
#include "session/session.h"
#include "session/watcher.h"

CUresult wrap_unload_module(CUmodule module) {
    kernels_expire();
    return REAL(unload_module)(module);
}

CUresult wrap_unload_library(CUlibrary library) {
    kernels_expire();
    return REAL(unload_library)(library);
}

/* An error goes with its context, so it is looked for first. */
static void before_context_ends(void) {
    watcher_pause();
    for (struct context *context = context_first(); context != NULL; context = context->next)
        context_check_error(context);
}

static CUresult after_context_ends(CUresult result) {
    for (struct context *context = context_first(); context != NULL; context = context->next)
        context_present(context);
    watcher_resume();
    return result;
}

CUresult wrap_destroy_context(CUcontext handle) {
    before_context_ends();
    return after_context_ends(REAL(destroy_context)(handle));
}

CUresult wrap_reset_primary(CUdevice ordinal) {
    before_context_ends();
    return after_context_ends(REAL(reset_primary)(ordinal));
}

CUresult wrap_release_primary(CUdevice ordinal) {
    before_context_ends();
    return after_context_ends(REAL(release_primary)(ordinal));
}

/* A program may abort the moment it sees an error, before the watcher has looked. */
static CUresult heard(CUresult result) {
    for (struct context *context = driver_error_is_sticky(result) ? context_first() : NULL; context != NULL;
         context = context->next)
        context_check_error(context);
    return result;
}

CUresult wrap_sync_context(void) {
    return heard(REAL(sync_context)());
}
CUresult wrap_sync_context_2(CUcontext handle) {
    return heard(REAL(sync_context_2)(handle));
}
CUresult wrap_sync_stream(CUstream stream) {
    return heard(REAL(sync_stream)(stream));
}
CUresult wrap_sync_stream_pt(CUstream stream) {
    return heard(REAL(sync_stream_pt)(stream));
}
CUresult wrap_sync_event(CUevent event) {
    return heard(REAL(sync_event)(event));
}
CUresult wrap_copy_out(void *to, CUdeviceptr from, size_t size) {
    return heard(REAL(copy_out)(to, from, size));
}

CUresult wrap_copy_out_async(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return heard(REAL(copy_out_async)(to, from, size, stream));
}
