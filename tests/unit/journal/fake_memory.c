/* What the fake driver says of kernels and libraries, and its allocators whose memory is never touched. */
#include "fake_internal.h"

static CUdeviceptr next_address;

void fake_place_next(CUdeviceptr address) {
    next_address = address;
}

FAKE_ENTRY(cuFuncGetParamInfo, (const struct fake_kernel *kernel, size_t index, size_t *offset, size_t *bytes)) {
    *offset = *bytes = 0;
    for (size_t i = 0; i <= index; ++i) {
        if (i == 8 || kernel->parameter_bytes[i] == 0)
            return CUDA_ERROR_INVALID_VALUE;
        const size_t alignment = kernel->parameter_bytes[i] < 8 ? kernel->parameter_bytes[i] : 8;
        *offset = (*offset + *bytes + alignment - 1) / alignment * alignment;
        *bytes = kernel->parameter_bytes[i];
    }
    return CUDA_SUCCESS;
}

static CUresult next_refusal;

void fake_refuse_next(CUresult error) {
    next_refusal = error;
}

CUresult fake_take_refusal(void) {
    const CUresult error = next_refusal;
    next_refusal = CUDA_SUCCESS;
    return error;
}

FAKE_ENTRY(cuLibraryLoadData, (const void **library, const void *image)) {
    *library = image;
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuLibraryGetKernel, (void)) {
    return fake_take_refusal();
}

FAKE_ENTRY(cuFuncGetAttribute, (int *value, CUfunction_attribute which)) {
    *value = which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks)) {
    *blocks = 2;
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuMemAllocAsync, (CUdeviceptr * address)) {
    *address = next_address;
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuMemAllocPitch_v2, (CUdeviceptr * address, size_t *pitch, size_t width)) {
    *address = next_address;
    *pitch = (width + 511) / 512 * 512;
    return CUDA_SUCCESS;
}

#define SUCCEEDS(symbol)                                                                                               \
    FAKE_ENTRY(symbol, (void)) {                                                                                       \
        return CUDA_SUCCESS;                                                                                           \
    }
SUCCEEDS(cuMemFreeAsync)
SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuMemMap)
SUCCEEDS(cuMemUnmap)
SUCCEEDS(cuMemHostUnregister)
