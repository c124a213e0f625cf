/* Wraps the calls in which something ends: a module, a context, the process, or a wait that may bring an error. */
#include "preload/entry_points.h"
#include "runtime/kernels.h"
#include "runtime/session.h"
#include "runtime/verdict.h"
#include "runtime/watcher.h"

#include <sys/syscall.h>
#include <unistd.h>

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
    for (struct device *device = device_first(); device != NULL; device = device->next)
        verdict_check(device);
}

static CUresult after_context_ends(CUresult result) {
    for (struct device *device = device_first(); device != NULL; device = device->next)
        device_present(device);
    watcher_resume();
    return result;
}

CUresult wrap_destroy_context(CUcontext context) {
    before_context_ends();
    return after_context_ends(REAL(destroy_context)(context));
}

CUresult wrap_reset_primary(CUdevice device) {
    before_context_ends();
    return after_context_ends(REAL(reset_primary)(device));
}

CUresult wrap_release_primary(CUdevice device) {
    before_context_ends();
    return after_context_ends(REAL(release_primary)(device));
}

/* A program may abort the moment it sees an error, before the watcher has looked. */
static CUresult heard(CUresult result) {
    for (struct device *device = driver_error_is_sticky(result) ? device_first() : NULL; device != NULL;
         device = device->next)
        verdict_check(device);
    return result;
}

CUresult wrap_sync_context(void) {
    return heard(REAL(sync_context)());
}
CUresult wrap_sync_context_2(CUcontext context) {
    return heard(REAL(sync_context_2)(context));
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
