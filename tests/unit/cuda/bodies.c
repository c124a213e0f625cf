/* The fake driver's functions that must do something. Once the file FAKE_DRIVER_FAULT exists, its context has failed.
 */
#include "answers.h"

#include <stdint.h>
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

CUresult cuCtxSynchronize(void) {
    const char *flag = getenv("FAKE_DRIVER_FAULT");
    return flag != NULL && access(flag, F_OK) == 0 ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream hStream) {
    (void)hStream;
    return cuCtxSynchronize();
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    static _Alignas(256) char memory[1 << 20];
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
