/* Finds the limit that a refused launch broke. */
#include "journal/refusal.h"

#include <inttypes.h>

static uint32_t function_limit(CUfunction function, CUfunction_attribute which) {
    int value = 0;
    driver.function_attribute(&value, which, function);
    return (uint32_t)value;
}

/* Each of these returns false, with the reason set, if it finds a broken limit. */
static bool shape_fits(const struct context *context, const struct ring_kernel *kernel, uint64_t threads,
                       struct problem *reason) {
    const uint32_t most_threads = context_attribute(context, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (threads > most_threads)
        return problem_set(reason, "a block of %" PRIu64 " threads is over this GPU's limit of %u", threads,
                           most_threads);
    for (unsigned axis = 0; axis < 6; ++axis) {
        const uint32_t size = axis < 3 ? kernel->block[axis] : kernel->grid[axis - 3];
        const uint32_t most =
            context_attribute(context, (CUdevice_attribute)(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis));
        if (size == 0 || size > most)
            return problem_set(reason, "%sDim.%c is %u, and must be from 1 to %u", axis < 3 ? "block" : "grid",
                               "xyz"[axis % 3], size, most);
    }
    return true;
}

static bool threads_fit(const struct context *context, CUfunction function, uint64_t threads, struct problem *reason) {
    const uint32_t most = function_limit(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    const uint32_t registers = function_limit(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
    const uint32_t most_registers = context_attribute(context, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
    if (threads <= most)
        return true;
    if (threads * registers > most_registers)
        return problem_set(reason,
                           "%" PRIu64 " threads of %u registers need %" PRIu64 " registers, and a block has %u; "
                           "this kernel's limit is %u threads",
                           threads, registers, threads * registers, most_registers, most);
    return problem_set(reason,
                       "a block of %" PRIu64
                       " threads is over this kernel's limit of %u, which its __launch_bounds__ or "
                       "its %u registers a thread set",
                       threads, most, registers);
}

static bool shared_memory_fits(const struct context *context, CUfunction function, uint32_t bytes,
                               struct problem *reason) {
    const uint32_t allowed = function_limit(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    const uint32_t fixed = function_limit(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    const uint32_t most = context_attribute(context, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    if ((uint64_t)bytes + fixed > most)
        return problem_set(reason,
                           "%u bytes of dynamic shared memory, and %u of static, are over this GPU's limit of %u",
                           bytes, fixed, most);
    return bytes <= allowed ||
           problem_set(reason,
                       "%u bytes of dynamic shared memory are over this kernel's limit of %u; raise it with "
                       "cudaFuncAttributeMaxDynamicSharedMemorySize",
                       bytes, allowed);
}

void refusal_explain(const struct context *context, CUfunction function, const struct ring_kernel *kernel, int error,
                     struct problem *reason) {
    struct problem limit = {"the driver refused it"};
    const uint64_t threads = (uint64_t)kernel->block[0] * kernel->block[1] * kernel->block[2];
    if (error == CUDA_ERROR_NO_BINARY_FOR_GPU)
        problem_set(&limit, "the kernel was not built for this GPU, which is sm_%u%u",
                    context_attribute(context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                    context_attribute(context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    else if (error == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
        problem_set(&limit, "a cooperative launch has more blocks than the GPU can hold at once");
    else if (function != NULL && shape_fits(context, kernel, threads, &limit) &&
             threads_fit(context, function, threads, &limit))
        shared_memory_fits(context, function, kernel->shared_bytes, &limit);
    problem_set(reason, "%s (error %d)", limit.text, error);
}
