/* The CUDA driver, loaded at run time, so that one build serves every toolkit and machines with no GPU. */
#ifndef DEVLOG_CUDA_DRIVER_H
#define DEVLOG_CUDA_DRIVER_H

#include "base/problem.h"

#include <cuda.h>
#include <stdint.h>

#define DRIVER_FILE_NAME "libcuda.so.1"

/* CUgraphEdgeData, which toolkits before 12.3 lack. All zeros is a plain dependency on the whole of a node. */
struct graph_edge_data {
    uint8_t bytes[8];
};

/* Each function is named by its exported symbol, and declared here, since toolkits give one name different meanings.
 * X(member, symbol, parameters) */
// clang-format off
#define DRIVER_FUNCTIONS(X)                                                                                            \
    X(init, cuInit, (unsigned))                                                                                        \
    X(error_name, cuGetErrorName, (CUresult, const char **))                                                           \
    X(device_attribute, cuDeviceGetAttribute, (int *, CUdevice_attribute, CUdevice))                                   \
    X(device_name, cuDeviceGetName, (char *, int, CUdevice))                                                           \
    X(retain_primary, cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice))                                               \
    X(current_context, cuCtxGetCurrent, (CUcontext *))                                                                 \
    X(push_context, cuCtxPushCurrent_v2, (CUcontext))                                                                  \
    X(pop_context, cuCtxPopCurrent_v2, (CUcontext *))                                                                  \
    X(context_device, cuCtxGetDevice, (CUdevice *))                                                                    \
    X(context_id, cuCtxGetId, (CUcontext, unsigned long long *))                                                       \
    X(synchronize, cuCtxSynchronize, (void))                                                                           \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *))                               \
    X(register_memory, cuMemHostRegister_v2, (void *, size_t, unsigned))                                               \
    X(unregister_memory, cuMemHostUnregister, (void *))                                                                \
    X(device_address, cuMemHostGetDevicePointer_v2, (CUdeviceptr *, void *, unsigned))                                 \
    X(allocate, cuMemAlloc_v2, (CUdeviceptr *, size_t))                                                                \
    X(free_memory, cuMemFree_v2, (CUdeviceptr))                                                                        \
    X(pointer_attributes, cuPointerGetAttributes, (unsigned, CUpointer_attribute *, void **, CUdeviceptr))             \
    X(fill, cuMemsetD8Async, (CUdeviceptr, unsigned char, size_t, CUstream))                                           \
    X(copy_in, cuMemcpyHtoDAsync_v2, (CUdeviceptr, const void *, size_t, CUstream))                                    \
    X(copy_out, cuMemcpyDtoHAsync_v2, (void *, CUdeviceptr, size_t, CUstream))                                         \
    X(create_stream, cuStreamCreateWithPriority, (CUstream *, unsigned, int))                                          \
    X(destroy_stream, cuStreamDestroy_v2, (CUstream))                                                                  \
    X(query_stream, cuStreamQuery, (CUstream))                                                                         \
    X(stream_id, cuStreamGetId, (CUstream, unsigned long long *))                                                      \
    X(stream_context, cuStreamGetCtx, (CUstream, CUcontext *))                                                         \
    X(create_event, cuEventCreate, (CUevent *, unsigned))                                                              \
    X(destroy_event, cuEventDestroy_v2, (CUevent))                                                                     \
    X(record_event, cuEventRecord, (CUevent, CUstream))                                                                \
    X(query_event, cuEventQuery, (CUevent))                                                                            \
    X(wait_for_event, cuStreamWaitEvent, (CUstream, CUevent, unsigned))                                                \
    X(capture_info, cuStreamGetCaptureInfo_v2,                                                                         \
      (CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *, const CUgraphNode **, size_t *))                    \
    X(stream_writes, cuStreamBatchMemOp_v2, (CUstream, unsigned, CUstreamBatchMemOpParams *, unsigned))                \
    X(load_module, cuModuleLoadData, (CUmodule *, const void *))                                                       \
    X(module_function, cuModuleGetFunction, (CUfunction *, CUmodule, const char *))                                    \
    X(module_variable, cuModuleGetGlobal_v2, (CUdeviceptr *, size_t *, CUmodule, const char *))                        \
    X(kernel_function, cuKernelGetFunction, (CUfunction *, CUkernel))                                                  \
    X(function_module, cuFuncGetModule, (CUmodule *, CUfunction))                                                      \
    X(function_name, cuFuncGetName, (const char **, CUfunction))                                                       \
    X(function_attribute, cuFuncGetAttribute, (int *, CUfunction_attribute, CUfunction))                               \
    X(launch, cuLaunchKernel,                                                                                          \
      (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void **, void **))  \
    X(launch_extended, cuLaunchKernelEx, (const CUlaunchConfig *, CUfunction, void **, void **))                       \
    X(graph_nodes, cuGraphGetNodes, (CUgraph, CUgraphNode *, size_t *))                                                \
    X(node_edges, cuGraphNodeGetDependencies_v2, (CUgraphNode, CUgraphNode *, struct graph_edge_data *, size_t *))     \
    X(node_type, cuGraphNodeGetType, (CUgraphNode, CUgraphNodeType *))                                                 \
    X(node_kernel, cuGraphKernelNodeGetParams_v2, (CUgraphNode, CUDA_KERNEL_NODE_PARAMS *))                            \
    X(node_copy, cuGraphMemcpyNodeGetParams, (CUgraphNode, CUDA_MEMCPY3D *))                                           \
    X(node_child, cuGraphChildGraphNodeGetGraph, (CUgraphNode, CUgraph *))                                             \
    X(add_kernel_node, cuGraphAddKernelNode_v2,                                                                        \
      (CUgraphNode *, CUgraph, const CUgraphNode *, size_t, const CUDA_KERNEL_NODE_PARAMS *))                          \
    X(add_memory_node, cuGraphAddBatchMemOpNode,                                                                       \
      (CUgraphNode *, CUgraph, const CUgraphNode *, size_t, const CUDA_BATCH_MEM_OP_NODE_PARAMS *))                    \
    X(add_edges, cuGraphAddDependencies_v2,                                                                            \
      (CUgraph, const CUgraphNode *, const CUgraphNode *, const struct graph_edge_data *, size_t))                     \
    X(remove_edges, cuGraphRemoveDependencies_v2,                                                                      \
      (CUgraph, const CUgraphNode *, const CUgraphNode *, const struct graph_edge_data *, size_t))                     \
    X(destroy_node, cuGraphDestroyNode, (CUgraphNode))

/* A driver may lack these, and then their members are NULL. */
#define DRIVER_OPTIONAL_FUNCTIONS(X)                                                                                   \
    X(parameter_info, cuFuncGetParamInfo, (CUfunction, size_t, size_t *, size_t *))                                    \
    X(blocks_per_sm, cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *, CUfunction, int, size_t))                    \
    X(kernel_name, cuKernelGetName, (const char **, CUkernel))                                                         \
    X(kernel_library, cuKernelGetLibrary, (CUlibrary *, CUkernel))                                                     \
    X(stream_contexts, cuStreamGetCtx_v2, (CUstream, CUcontext *, void **))                                            \
    X(primary_state, cuDevicePrimaryCtxGetState, (CUdevice, unsigned *, int *))                                        \
    X(get_dump_setting, cuCoredumpGetAttributeGlobal, (int, void *, size_t *))                                         \
    X(set_dump_setting, cuCoredumpSetAttributeGlobal, (int, void *, size_t *))                                         \
    X(set_context_dump_setting, cuCoredumpSetAttribute, (int, void *, size_t *))
// clang-format on

struct driver {
#define DRIVER_MEMBER(member, symbol, parameters) CUresult(*member) parameters; // NOLINT(bugprone-macro-parentheses)
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
    DRIVER_OPTIONAL_FUNCTIONS(DRIVER_MEMBER)
#undef DRIVER_MEMBER
};

/* The members are valid once driver_load has given DRIVER_READY. They are never wrappers. */
extern struct driver driver;

/* If this is set, it turns what dlsym finds in the driver, which may be a wrapper, into the driver's own function. */
extern void *(*_Atomic driver_unwrap)(void *found);

enum driver_state { DRIVER_READY, DRIVER_ABSENT, DRIVER_BROKEN };

/* Loads and initialises the driver. The first call takes the loader's lock. DRIVER_ABSENT means that there is no driver
 * or no GPU, and with DRIVER_BROKEN the problem says what is wrong. */
enum driver_state driver_load(struct problem *problem);

const char *driver_error_name(CUresult error);

/* Whether this error has ended the context for good. */
bool driver_error_is_sticky(CUresult error);

/* Between these two calls the context is current, and this thread's calls can't break another's graph capture. */
CUstreamCaptureMode driver_enter(CUcontext context);
void driver_leave(CUstreamCaptureMode mode);

/* The context whose memory and modules a stream's kernels use, or NULL. A green context is only a share of its primary
 * context's SMs, so for its streams this is the primary context. For a default stream, it is the calling thread's. */
CUcontext driver_context_of(CUstream stream);

#endif
