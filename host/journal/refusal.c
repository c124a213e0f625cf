/* Finds the limit that a refused launch broke. */
#include "journal/refusal.h"

#include <inttypes.h>

#define PORTABLE_CLUSTER_BLOCKS 8U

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

static bool cluster_fits(const struct context *context, const struct ring_kernel *kernel,
                         const struct refused_launch *refused, struct problem *reason) {
    uint64_t blocks = 1;
    for (unsigned axis = 0; axis < 3; ++axis) {
        const uint32_t asked = refused->cluster != NULL ? refused->cluster[axis] : 0;
        const uint32_t fixed =
            function_limit(refused->function, (CUfunction_attribute)(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis));
        const uint32_t size = asked != 0 ? asked : fixed != 0 ? fixed : 1;
        if (asked != 0 && fixed != 0 && asked != fixed)
            return problem_set(
                reason, "the launch's clusterDim.%c is %u, but the kernel's __cluster_dims__ has %u; make them agree",
                "xyz"[axis], asked, fixed);
        if (kernel->grid[axis] % size != 0)
            return problem_set(
                reason,
                "the grid's %u blocks in %c are not a multiple of the cluster's %u; round gridDim.%c up to %" PRIu64,
                kernel->grid[axis], "xyz"[axis], size, "xyz"[axis], ((uint64_t)kernel->grid[axis] / size + 1) * size);
        blocks *= size;
    }
    if (blocks > 1 && context_attribute(context, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0)
        return problem_set(reason, "this GPU has no clusters; they need sm_90 or later");
    if (blocks > PORTABLE_CLUSTER_BLOCKS &&
        function_limit(refused->function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) == 0)
        return problem_set(reason,
                           "a cluster of %" PRIu64 " blocks is over the portable limit of %u; shrink it, or set "
                           "cudaFuncAttributeNonPortableClusterSizeAllowed",
                           blocks, PORTABLE_CLUSTER_BLOCKS);
    return refused->error != CUDA_ERROR_INVALID_CLUSTER_SIZE ||
           problem_set(reason,
                       "this GPU can't run a cluster of %" PRIu64 " such blocks; "
                       "cudaOccupancyMaxPotentialClusterSize gives the most",
                       blocks);
}

static void explain_cooperative(const struct context *context, const struct ring_kernel *kernel, CUfunction function,
                                uint64_t threads, struct problem *reason) {
    const uint32_t sms = context_attribute(context, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    const uint64_t blocks = (uint64_t)kernel->grid[0] * kernel->grid[1] * kernel->grid[2];
    int each = 0;
    /* A green context or MPS may have fewer SMs than the GPU, and then these numbers are not the limit. */
    if (function != NULL && driver.blocks_per_sm != NULL &&
        driver.blocks_per_sm(&each, function, (int)threads, kernel->shared_bytes) == CUDA_SUCCESS &&
        blocks > (uint64_t)each * sms)
        problem_set(reason,
                    "a cooperative launch of %" PRIu64 " blocks is over the %" PRIu64
                    " that fit at once, %d on each of %u SMs; "
                    "launch no more, and loop over the work",
                    blocks, (uint64_t)each * sms, each, sms);
    else
        problem_set(reason, "a cooperative launch has more blocks than the GPU can hold at once; launch fewer");
}

struct image_targets refusal_targets_of(void *kernel) {
    CUlibrary library = NULL;
    return kernel != NULL && driver.kernel_library != NULL && driver.kernel_library(&library, kernel) == CUDA_SUCCESS
               ? images_find(library)
               : (struct image_targets){0};
}

static void explain_image(const struct context *context, const struct refused_launch *refused, struct problem *reason) {
    const uint32_t sm = context_attribute(context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                        context_attribute(context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    const struct image_targets targets =
        refused->targets != NULL ? *refused->targets : refusal_targets_of(refused->handle);
    if (refused->error == CUDA_ERROR_NO_BINARY_FOR_GPU)
        images_explain(&targets, sm, reason);
    else
        problem_set(
            reason,
            "it has no machine code for sm_%u, and its PTX is newer than the driver; upgrade the driver, or add "
            "-gencode arch=compute_%u,code=sm_%u to the build",
            sm, sm, sm);
}

void refusal_explain(const struct context *context, const struct ring_kernel *kernel,
                     const struct refused_launch *refused, struct problem *reason) {
    struct problem limit = {"the driver refused it"};
    CUfunction function = refused->function;
    const uint64_t threads = (uint64_t)kernel->block[0] * kernel->block[1] * kernel->block[2];
    if (refusal_is_for_image(refused->error))
        explain_image(context, refused, &limit);
    else if (refused->error == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
        explain_cooperative(context, kernel, function, threads, &limit);
    else if (function != NULL && shape_fits(context, kernel, threads, &limit) &&
             threads_fit(context, function, threads, &limit) &&
             shared_memory_fits(context, function, kernel->shared_bytes, &limit))
        cluster_fits(context, kernel, refused, &limit);
    problem_set(reason, "%s (error %d)", limit.text, refused->error);
}
