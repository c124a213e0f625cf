/* The fake driver's functions that must do something.
 *
 * Its context has failed once the file that FAKE_DRIVER_FAULT names exists. A kernel runs on a non-blocking stream for
 * as long as the file FAKE_DRIVER_BUSY exists. Every thread has a current context if FAKE_DRIVER_CURRENT is set, and
 * cuInit starts a thread with the name in FAKE_DRIVER_THREAD. */
#include "answers.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

CUresult cuGetErrorName(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_OPERATING_SYSTEM ? "CUDA_ERROR_OPERATING_SYSTEM" : NULL;
    return *pStr != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId) {
    (void)ctx;
    *ctxId = 1;
    return CUDA_SUCCESS;
}

static int file_exists(const char *variable) {
    const char *path = getenv(variable);
    return path != NULL && access(path, F_OK) == 0;
}

static void *idle(void *unused) {
    for (;;)
        pause();
    return unused;
}

/* The real driver leaves such threads behind. */
CUresult cuInit(unsigned Flags) {
    (void)Flags;
    pthread_t thread;
    if (getenv("FAKE_DRIVER_THREAD") != NULL && pthread_create(&thread, NULL, idle, NULL) == 0)
        pthread_setname_np(thread, getenv("FAKE_DRIVER_THREAD"));
    return answer("cuInit");
}

static char only_context;
static _Thread_local int pushes;

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    (void)dev;
    *pctx = (CUcontext)(void *)&only_context;
    return answer("cuDevicePrimaryCtxRetain");
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    (void)ctx;
    ++pushes;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    --pushes;
    return cuDevicePrimaryCtxRetain(pctx, 0);
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    *pctx = pushes > 0 || getenv("FAKE_DRIVER_CURRENT") != NULL ? (CUcontext)(void *)&only_context : NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx) {
    (void)hStream;
    return cuCtxGetCurrent(pctx);
}

/* A program may define this, to do what the real driver does when it loads its JIT compiler. */
__attribute__((weak)) void while_loading_module(void);

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    (void)module;
    (void)image;
    if (while_loading_module != NULL)
        while_loading_module();
    return answer("cuModuleLoadData");
}

CUresult cuMemFree(CUdeviceptr dptr) {
    (void)dptr;
    if (!file_exists("FAKE_DRIVER_BUSY"))
        return CUDA_SUCCESS;
    dprintf(STDOUT_FILENO, "waiting for kernels\n");
    while (file_exists("FAKE_DRIVER_BUSY"))
        usleep(1000);
    dprintf(STDOUT_FILENO, "kernels ended\n");
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    return file_exists("FAKE_DRIVER_FAULT") ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream hStream) {
    (void)hStream;
    return cuCtxSynchronize();
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    static _Alignas(256) char memory[16 << 20];
    *dptr = (uintptr_t)memory;
    return bytesize <= sizeof memory ? answer("cuMemAlloc_v2") : CUDA_ERROR_OUT_OF_MEMORY;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream) {
    memcpy((void *)(uintptr_t)dstDevice, srcHost, ByteCount);
    return cuStreamQuery(hStream);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
    memcpy(dstHost, (const void *)(uintptr_t)srcDevice, ByteCount);
    return cuStreamQuery(hStream);
}
// NOLINTEND(performance-no-int-to-ptr)
