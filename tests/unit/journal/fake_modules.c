/* What the fake driver says of modules, and of the kernels and variables in them. */
#include "fake_internal.h"

#include <string.h>

struct fake_kernel fake_marker_kernel = {.symbol = "devlog_marker"};

FAKE_ENTRY(cuModuleGetFunction, (CUfunction * function, CUmodule module, const char *name)) {
    (void)module;
    *function = (CUfunction)&fake_marker_kernel;
    return strcmp(name, fake_marker_kernel.symbol) == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

FAKE_ENTRY(cuKernelGetFunction, (void)) {
    return CUDA_ERROR_INVALID_HANDLE;
}

FAKE_ENTRY(cuFuncGetName, (const char **name, struct fake_kernel *kernel)) {
    *name = kernel->symbol;
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuFuncGetModule, (struct fake_kernel * *module, struct fake_kernel *kernel)) {
    *module = kernel;
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuModuleGetGlobal_v2, (CUdeviceptr * address, size_t *bytes, struct fake_kernel *module, const char *name)) {
    *address = (uintptr_t)module->binding;
    *bytes = sizeof module->binding;
    module->binding[1] = DEVLOG_LAYOUT;
    const char *known = module->is_from_clang ? "_ZL14devlog_binding" : "devlog_binding";
    return module->has_statements && strcmp(name, known) == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
