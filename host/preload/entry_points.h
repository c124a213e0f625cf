/* The driver's entry points that are wrapped, and the way to the real ones. */
#ifndef DEVLOG_PRELOAD_ENTRY_POINTS_H
#define DEVLOG_PRELOAD_ENTRY_POINTS_H

#include "cuda/driver.h"

#define LAUNCH_PARAMETERS                                                                                              \
    CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,        \
        unsigned block_z, unsigned shared_bytes, CUstream stream, void **parameters

/* X(name, symbol, the name and version that cuGetProcAddress knows it by, for the per-thread stream, parameters) */
// clang-format off
#define ENTRY_POINTS(X)                                                                                                \
    X(address, cuGetProcAddress, cuGetProcAddress, 11030, 0, (const char *, void **, int, cuuint64_t))                 \
    X(address_2, cuGetProcAddress_v2, cuGetProcAddress, 12000, 0, (const char *, void **, int, cuuint64_t, void *))    \
    X(launch, cuLaunchKernel, cuLaunchKernel, 7000, 0, (LAUNCH_PARAMETERS, void **))                                   \
    X(launch_pt, cuLaunchKernel_ptsz, cuLaunchKernel, 7000, 1, (LAUNCH_PARAMETERS, void **))                           \
    X(cooperative, cuLaunchCooperativeKernel, cuLaunchCooperativeKernel, 9000, 0, (LAUNCH_PARAMETERS))                 \
    X(cooperative_pt, cuLaunchCooperativeKernel_ptsz, cuLaunchCooperativeKernel, 9000, 1, (LAUNCH_PARAMETERS))         \
    X(extended, cuLaunchKernelEx, cuLaunchKernelEx, 11060, 0, (const CUlaunchConfig *, CUfunction, void **, void **))  \
    X(extended_pt, cuLaunchKernelEx_ptsz, cuLaunchKernelEx, 11060, 1,                                                  \
      (const CUlaunchConfig *, CUfunction, void **, void **))                                                          \
    X(graph_launch, cuGraphLaunch, cuGraphLaunch, 10000, 0, (CUgraphExec, CUstream))                                   \
    X(graph_launch_pt, cuGraphLaunch_ptsz, cuGraphLaunch, 10000, 1, (CUgraphExec, CUstream))                           \
    X(instantiate_2, cuGraphInstantiate_v2, cuGraphInstantiate, 11000, 0,                                              \
      (CUgraphExec *, CUgraph, CUgraphNode *, char *, size_t))                                                         \
    X(instantiate_flags, cuGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, 11040, 0,                           \
      (CUgraphExec *, CUgraph, unsigned long long))                                                                    \
    X(instantiate_params, cuGraphInstantiateWithParams, cuGraphInstantiateWithParams, 12000, 0,                        \
      (CUgraphExec *, CUgraph, CUDA_GRAPH_INSTANTIATE_PARAMS *))                                                       \
    X(instantiate_params_pt, cuGraphInstantiateWithParams_ptsz, cuGraphInstantiateWithParams, 12000, 1,                \
      (CUgraphExec *, CUgraph, CUDA_GRAPH_INSTANTIATE_PARAMS *))                                                       \
    X(update, cuGraphExecUpdate, cuGraphExecUpdate, 10020, 0,                                                          \
      (CUgraphExec, CUgraph, CUgraphNode *, CUgraphExecUpdateResult *))                                                \
    X(update_2, cuGraphExecUpdate_v2, cuGraphExecUpdate, 12000, 0,                                                     \
      (CUgraphExec, CUgraph, CUgraphExecUpdateResultInfo *))                                                           \
    X(set_kernel, cuGraphExecKernelNodeSetParams, cuGraphExecKernelNodeSetParams, 10010, 0,                            \
      (CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS_v1 *))                                                  \
    X(set_kernel_2, cuGraphExecKernelNodeSetParams_v2, cuGraphExecKernelNodeSetParams, 12000, 0,                       \
      (CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS_v2 *))                                                  \
    X(set_node, cuGraphExecNodeSetParams, cuGraphExecNodeSetParams, 12020, 0, (CUgraphExec, CUgraphNode, void *))      \
    X(destroy_exec, cuGraphExecDestroy, cuGraphExecDestroy, 10000, 0, (CUgraphExec))                                   \
    X(unload_module, cuModuleUnload, cuModuleUnload, 2000, 0, (CUmodule))                                              \
    X(unload_library, cuLibraryUnload, cuLibraryUnload, 12000, 0, (CUlibrary))                                         \
    X(destroy_context, cuCtxDestroy_v2, cuCtxDestroy, 4000, 0, (CUcontext))                                            \
    X(reset_primary, cuDevicePrimaryCtxReset_v2, cuDevicePrimaryCtxReset, 11000, 0, (CUdevice))                        \
    X(release_primary, cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxRelease, 11000, 0, (CUdevice))                  \
    X(sync_context, cuCtxSynchronize, cuCtxSynchronize, 2000, 0, (void))                                               \
    X(sync_context_2, cuCtxSynchronize_v2, cuCtxSynchronize, 13000, 0, (CUcontext))                                    \
    X(sync_stream, cuStreamSynchronize, cuStreamSynchronize, 7000, 0, (CUstream))                                      \
    X(sync_stream_pt, cuStreamSynchronize_ptsz, cuStreamSynchronize, 7000, 1, (CUstream))                              \
    X(sync_event, cuEventSynchronize, cuEventSynchronize, 2000, 0, (CUevent))                                          \
    X(copy_out, cuMemcpyDtoH_v2, cuMemcpyDtoH, 7000, 0, (void *, CUdeviceptr, size_t))                                 \
    X(copy_out_async, cuMemcpyDtoHAsync_v2, cuMemcpyDtoHAsync, 7000, 0, (void *, CUdeviceptr, size_t, CUstream))
// clang-format on

/* Each gives wrap_NAME, which is exported under the driver's symbol, its type NAME_function, and ENTRY_NAME. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define ENTRY_DECLARE(name, symbol, base, version, per_thread, parameters)                                             \
    typedef CUresult name##_function parameters;                                                                       \
    __attribute__((visibility("default"))) name##_function wrap_##name __asm__(#symbol);
ENTRY_POINTS(ENTRY_DECLARE)
// NOLINTEND(bugprone-macro-parentheses)

#define ENTRY_NUMBER(name, symbol, base, version, per_thread, parameters) ENTRY_##name,
enum entry_point { ENTRY_POINTS(ENTRY_NUMBER) ENTRY_POINT_COUNT };

typedef void any_function(void);

/* The driver's own function. If no driver is loaded, or it lacks this one, a stand-in that returns an error. */
any_function *entry_real(enum entry_point entry);
#define REAL(name) ((name##_function *)entry_real(ENTRY_##name))

static inline CUstream stream_meant(CUstream stream, bool per_thread) {
    return stream == NULL && per_thread ? CU_STREAM_PER_THREAD : stream;
}

/* The wrapper for what dlsym found under this name, or else `found` itself. */
void *entry_wrap_symbol(const char *symbol, void *found);

#endif
