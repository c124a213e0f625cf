/* The driver's entry points that devlog does something at. Of all the others it only notes the errors. */
#ifndef DEVLOG_PRELOAD_ENTRY_TABLE_H
#define DEVLOG_PRELOAD_ENTRY_TABLE_H

#define LAUNCH_PARAMETERS                                                                                              \
    CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,        \
        unsigned block_z, unsigned shared_bytes, CUstream stream, void **parameters
#define INSTANTIATE_PARAMETERS CUgraphExec *handle, CUgraph graph, CUgraphNode *bad_node, char *log, size_t log_size

// clang-format off
/* Each of these has a wrapper of its own, named wrap_NAME.
 * X(name, symbol, the name and version that cuGetProcAddress knows it by, for the per-thread stream, parameters) */
#define WRAPPED_ENTRY_POINTS(X)                                                                                        \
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
    X(instantiate, cuGraphInstantiate, cuGraphInstantiate, 10000, 0, (INSTANTIATE_PARAMETERS))                         \
    X(instantiate_2, cuGraphInstantiate_v2, cuGraphInstantiate, 11000, 0, (INSTANTIATE_PARAMETERS))                    \
    X(instantiate_flags, cuGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, 11040, 0,                           \
      (CUgraphExec *, CUgraph, unsigned long long))                                                                    \
    X(instantiate_params, cuGraphInstantiateWithParams, cuGraphInstantiateWithParams, 12000, 0,                        \
      (CUgraphExec *, CUgraph, CUDA_GRAPH_INSTANTIATE_PARAMS *))                                                       \
    X(instantiate_params_pt, cuGraphInstantiateWithParams_ptsz, cuGraphInstantiateWithParams, 12000, 1,                \
      (CUgraphExec *, CUgraph, CUDA_GRAPH_INSTANTIATE_PARAMS *))                                                       \
    X(update, cuGraphExecUpdate, cuGraphExecUpdate, 10020, 0,                                                          \
      (CUgraphExec, CUgraph, CUgraphNode *, CUgraphExecUpdateResult *))                                                \
    X(update_2, cuGraphExecUpdate_v2, cuGraphExecUpdate, 12000, 0,                                                     \
      (CUgraphExec, CUgraph, CUgraphExecUpdateResultInfo *))

/* These share one wrapper, which forwards the arguments unchanged, and does what preload/roles.h says for the role.
 * X(name, the symbol's suffix, version, for the per-thread stream, role, which argument is the stream, which argument
 * the role looks at). BOTH gives a row for each meaning of the default stream. */
#define BOTH(X, name, suffix, per_thread_suffix, version, role, stream, argument)                                      \
    X(name, suffix, version, 0, role, stream, argument)                                                                \
    X(name, suffix per_thread_suffix, version, 1, role, stream, argument)

#define FORWARDED_ENTRY_POINTS(X)                                                                                      \
    /* Waits and queries */                                                                                            \
    X("cuCtxSynchronize", "", 2000, 0, WAIT, NONE, NONE)                                                               \
    X("cuCtxSynchronize", "_v2", 13000, 0, WAIT, NONE, NONE)                                                           \
    BOTH(X, "cuStreamSynchronize", "", "_ptsz", 7000, WAIT, NONE, NONE)                                                \
    X("cuEventSynchronize", "", 2000, 0, WAIT, NONE, NONE)                                                             \
    BOTH(X, "cuStreamQuery", "", "_ptsz", 7000, QUERY, NONE, NONE)                                                     \
    X("cuEventQuery", "", 2000, 0, QUERY, NONE, NONE)                                                                  \
    X("cuEventElapsedTime", "", 2000, 0, QUERY, NONE, NONE)                                                            \
    X("cuEventElapsedTime", "_v2", 12080, 0, QUERY, NONE, NONE)                                                        \
    /* Copies that return when they are done, in the default stream */                                                 \
    BOTH(X, "cuMemcpy", "", "_ptds", 7000, COPY, DEFAULT, 0)                                                           \
    BOTH(X, "cuMemcpyDtoH", "_v2", "_ptds", 7000, COPY, DEFAULT, 0)                                                    \
    BOTH(X, "cuMemcpyAtoH", "_v2", "_ptds", 7000, COPY, DEFAULT, 0)                                                    \
    BOTH(X, "cuMemcpyHtoD", "_v2", "_ptds", 7000, COPY, DEFAULT, 0)                                                    \
    BOTH(X, "cuMemcpyDtoD", "_v2", "_ptds", 7000, COPY, DEFAULT, 0)                                                    \
    BOTH(X, "cuMemcpyAtoD", "_v2", "_ptds", 7000, COPY, DEFAULT, 0)                                                    \
    BOTH(X, "cuMemcpyHtoA", "_v2", "_ptds", 7000, COPY, DEFAULT, NONE)                                                 \
    BOTH(X, "cuMemcpyDtoA", "_v2", "_ptds", 7000, COPY, DEFAULT, NONE)                                                 \
    BOTH(X, "cuMemcpyAtoA", "_v2", "_ptds", 7000, COPY, DEFAULT, NONE)                                                 \
    BOTH(X, "cuMemcpy2D", "_v2", "_ptds", 7000, COPY, DEFAULT, NONE)                                                   \
    BOTH(X, "cuMemcpy2DUnaligned", "_v2", "_ptds", 7000, COPY, DEFAULT, NONE)                                          \
    BOTH(X, "cuMemcpy3D", "_v2", "_ptds", 7000, COPY, DEFAULT, NONE)                                                   \
    BOTH(X, "cuMemcpyPeer", "", "_ptds", 7000, COPY, DEFAULT, NONE)                                                    \
    BOTH(X, "cuMemcpy3DPeer", "", "_ptds", 7000, COPY, DEFAULT, NONE)                                                  \
    /* Copies in a stream */                                                                                           \
    BOTH(X, "cuMemcpyAsync", "", "_ptsz", 7000, COPY, 3, 0)                                                            \
    BOTH(X, "cuMemcpyDtoHAsync", "_v2", "_ptsz", 7000, COPY, 3, 0)                                                     \
    BOTH(X, "cuMemcpyAtoHAsync", "_v2", "_ptsz", 7000, COPY, 4, 0)                                                     \
    BOTH(X, "cuMemcpyHtoDAsync", "_v2", "_ptsz", 7000, COPY, 3, 0)                                                     \
    BOTH(X, "cuMemcpyDtoDAsync", "_v2", "_ptsz", 7000, COPY, 3, 0)                                                     \
    BOTH(X, "cuMemcpyHtoAAsync", "_v2", "_ptsz", 7000, COPY, 4, NONE)                                                  \
    BOTH(X, "cuMemcpy2DAsync", "_v2", "_ptsz", 7000, COPY, 1, NONE)                                                    \
    BOTH(X, "cuMemcpy3DAsync", "_v2", "_ptsz", 7000, COPY, 1, NONE)                                                    \
    BOTH(X, "cuMemcpyPeerAsync", "", "_ptsz", 7000, COPY, 5, NONE)                                                     \
    BOTH(X, "cuMemcpy3DPeerAsync", "", "_ptsz", 7000, COPY, 1, NONE)                                                   \
    BOTH(X, "cuMemcpyBatchAsync", "", "_ptsz", 12080, COPY, 8, NONE)                                                   \
    BOTH(X, "cuMemcpyBatchAsync", "_v2", "_ptsz", 13000, COPY, 7, NONE)                                                \
    BOTH(X, "cuMemcpy3DBatchAsync", "", "_ptsz", 12080, COPY, 4, NONE)                                                 \
    BOTH(X, "cuMemcpy3DBatchAsync", "_v2", "_ptsz", 13000, COPY, 3, NONE)                                              \
    BOTH(X, "cuMemBatchDecompressAsync", "", "_ptsz", 12060, COPY, 4, NONE)                                            \
    /* Other work that can reach the host */                                                                           \
    BOTH(X, "cuMemsetD8", "_v2", "_ptds", 7000, STORE, DEFAULT, 0)                                                     \
    BOTH(X, "cuMemsetD8Async", "", "_ptsz", 7000, STORE, 3, 0)                                                         \
    BOTH(X, "cuMemsetD16", "_v2", "_ptds", 7000, STORE, DEFAULT, 0)                                                    \
    BOTH(X, "cuMemsetD16Async", "", "_ptsz", 7000, STORE, 3, 0)                                                        \
    BOTH(X, "cuMemsetD32", "_v2", "_ptds", 7000, STORE, DEFAULT, 0)                                                    \
    BOTH(X, "cuMemsetD32Async", "", "_ptsz", 7000, STORE, 3, 0)                                                        \
    BOTH(X, "cuMemsetD2D8", "_v2", "_ptds", 7000, STORE, DEFAULT, 0)                                                   \
    BOTH(X, "cuMemsetD2D8Async", "", "_ptsz", 7000, STORE, 5, 0)                                                       \
    BOTH(X, "cuMemsetD2D16", "_v2", "_ptds", 7000, STORE, DEFAULT, 0)                                                  \
    BOTH(X, "cuMemsetD2D16Async", "", "_ptsz", 7000, STORE, 5, 0)                                                      \
    BOTH(X, "cuMemsetD2D32", "_v2", "_ptds", 7000, STORE, DEFAULT, 0)                                                  \
    BOTH(X, "cuMemsetD2D32Async", "", "_ptsz", 7000, STORE, 5, 0)                                                      \
    BOTH(X, "cuStreamWriteValue32", "", "_ptsz", 8000, STORE, 0, 1)                                                    \
    BOTH(X, "cuStreamWriteValue32", "_v2", "_ptsz", 11070, STORE, 0, 1)                                                \
    BOTH(X, "cuStreamWriteValue64", "", "_ptsz", 9000, STORE, 0, 1)                                                    \
    BOTH(X, "cuStreamWriteValue64", "_v2", "_ptsz", 11070, STORE, 0, 1)                                                \
    BOTH(X, "cuStreamBatchMemOp", "", "_ptsz", 8000, HOST_WORK, 0, NONE)                                               \
    BOTH(X, "cuStreamBatchMemOp", "_v2", "_ptsz", 11070, HOST_WORK, 0, NONE)                                           \
    BOTH(X, "cuLaunchHostFunc", "", "_ptsz", 10000, HOST_WORK, 0, NONE)                                                \
    BOTH(X, "cuStreamAddCallback", "", "_ptsz", 7000, HOST_WORK, 0, NONE)                                              \
    BOTH(X, "cuSignalExternalSemaphoresAsync", "", "_ptsz", 10000, STORE, 3, NONE)                                     \
    X("cuLaunchGridAsync", "", 2000, 0, HOST_WORK, 3, NONE)                                                            \
    X("cuLaunchGrid", "", 2000, 0, HOST_WORK, DEFAULT, NONE)                                                           \
    X("cuLaunch", "", 2000, 0, HOST_WORK, DEFAULT, NONE)                                                               \
    BOTH(X, "cuEventRecord", "", "_ptsz", 7000, EVENT, 1, NONE)                                                        \
    BOTH(X, "cuEventRecordWithFlags", "", "_ptsz", 11010, EVENT, 1, NONE)                                              \
    /* Waits in a stream */                                                                                            \
    BOTH(X, "cuStreamWaitValue32", "", "_ptsz", 8000, HOST_WAIT, NONE, NONE)                                           \
    BOTH(X, "cuStreamWaitValue32", "_v2", "_ptsz", 11070, HOST_WAIT, NONE, NONE)                                       \
    BOTH(X, "cuStreamWaitValue64", "", "_ptsz", 9000, HOST_WAIT, NONE, NONE)                                           \
    BOTH(X, "cuStreamWaitValue64", "_v2", "_ptsz", 11070, HOST_WAIT, NONE, NONE)                                       \
    BOTH(X, "cuWaitExternalSemaphoresAsync", "", "_ptsz", 10000, HOST_WAIT, NONE, NONE)                                \
    X("cuIpcOpenEventHandle", "", 4010, 0, HOST_WAIT, NONE, NONE)                                                      \
    /* Memory that the host or another GPU sees */                                                                     \
    X("cuLibraryGetManaged", "", 12000, 0, SHARE_HOST, NONE, NONE)                                                     \
    X("cuMemPoolSetAccess", "", 11020, 0, SHARE_HOST, NONE, NONE)                                                      \
    X("cuMemSetAccess", "", 10020, 0, SHARE_HOST, NONE, NONE)                                                          \
    X("cuCtxEnablePeerAccess", "", 4000, 0, SHARE_DEVICE, NONE, NONE)                                                  \
    X("cuIpcGetMemHandle", "", 4010, 0, SHARE_DEVICE, NONE, NONE)                                                      \
    X("cuIpcGetEventHandle", "", 4010, 0, SHARE_DEVICE, NONE, NONE)                                                    \
    X("cuMemExportToShareableHandle", "", 10020, 0, SHARE_DEVICE, NONE, NONE)                                          \
    X("cuMemImportFromShareableHandle", "", 10020, 0, SHARE_DEVICE, NONE, NONE)                                        \
    X("cuMemPoolExportPointer", "", 11020, 0, SHARE_DEVICE, NONE, NONE)                                                \
    X("cuImportExternalMemory", "", 10000, 0, SHARE_DEVICE, NONE, NONE)                                                \
    BOTH(X, "cuGraphicsMapResources", "", "_ptsz", 7000, SHARE_DEVICE, NONE, NONE)                                     \
    /* Allocations and frees */                                                                                        \
    X("cuMemAlloc", "_v2", 3020, 0, ALLOCATE, NONE, NONE)                                                              \
    X("cuMemAllocPitch", "_v2", 3020, 0, ALLOCATE_PITCHED, NONE, NONE)                                                 \
    X("cuMemAllocManaged", "", 6000, 0, ALLOCATE_MANAGED, NONE, NONE)                                                  \
    X("cuMemAllocHost", "_v2", 3020, 0, ALLOCATE_PINNED, NONE, NONE)                                                   \
    X("cuMemHostAlloc", "", 2020, 0, ALLOCATE_PINNED, NONE, NONE)                                                      \
    BOTH(X, "cuMemAllocAsync", "", "_ptsz", 11020, ALLOCATE_IN_STREAM, 2, NONE)                                        \
    BOTH(X, "cuMemAllocFromPoolAsync", "", "_ptsz", 11020, ALLOCATE_IN_STREAM, 3, NONE)                                \
    X("cuMemHostRegister", "_v2", 6050, 0, REGISTER, NONE, NONE)                                                       \
    X("cuIpcOpenMemHandle", "_v2", 11000, 0, IMPORT, NONE, NONE)                                                       \
    X("cuMemPoolImportPointer", "", 11020, 0, IMPORT, NONE, NONE)                                                      \
    X("cuMemMap", "", 10020, 0, MAP, NONE, NONE)                                                                       \
    X("cuMemUnmap", "", 10020, 0, UNMAP, NONE, NONE)                                                                   \
    X("cuMemFree", "_v2", 3020, 0, FREE, NONE, NONE)                                                                   \
    X("cuMemFreeHost", "", 2000, 0, FREE, NONE, NONE)                                                                  \
    X("cuMemHostUnregister", "", 4000, 0, RELEASE, NONE, NONE)                                                         \
    X("cuIpcCloseMemHandle", "", 4010, 0, RELEASE, NONE, NONE)                                                         \
    BOTH(X, "cuMemFreeAsync", "", "_ptsz", 11020, FREE_IN_STREAM, 1, NONE)                                             \
    X("cuGraphAddMemAllocNode", "", 11040, 0, ALLOCATION_NODE, NONE, 4)                                                \
    X("cuGraphAddMemFreeNode", "", 11040, 0, FREE_NODE, NONE, 4)                                                       \
    /* Graphs */                                                                                                       \
    X("cuGraphAddKernelNode", "", 10000, 0, OLD_KERNEL_NODE, NONE, 4)                                                  \
    X("cuGraphAddKernelNode", "_v2", 12000, 0, KERNEL_NODE, NONE, 4)                                                   \
    X("cuGraphKernelNodeSetParams", "", 10000, 0, OLD_KERNEL_NODE, NONE, 1)                                            \
    X("cuGraphKernelNodeSetParams", "_v2", 12000, 0, KERNEL_NODE, NONE, 1)                                             \
    X("cuGraphAddNode", "", 12020, 0, ANY_NODE, NONE, 4)                                                               \
    X("cuGraphAddNode", "_v2", 12030, 0, ANY_NODE, NONE, 5)                                                            \
    X("cuGraphNodeSetParams", "", 12020, 0, ANY_NODE, NONE, 1)                                                         \
    X("cuGraphExecKernelNodeSetParams", "", 10010, 0, OLD_KERNEL_NODE, NONE, 2)                                        \
    X("cuGraphExecKernelNodeSetParams", "_v2", 12000, 0, KERNEL_NODE, NONE, 2)                                         \
    X("cuGraphExecNodeSetParams", "", 12020, 0, ANY_NODE, NONE, 2)                                                     \
    X("cuGraphExecDestroy", "", 10000, 0, DESTROY_GRAPH, NONE, NONE)                                                   \
    /* Modules and contexts */                                                                                         \
    X("cuCoredumpSetAttribute", "", 12010, 0, DUMP_SETTING, NONE, NONE)                                                \
    X("cuCoredumpSetAttributeGlobal", "", 12010, 0, DUMP_SETTING, NONE, NONE)                                          \
    X("cuModuleLoadData", "", 2000, 0, LOAD_IMAGE, NONE, NONE)                                                         \
    X("cuModuleLoadDataEx", "", 2010, 0, LOAD_IMAGE, NONE, NONE)                                                       \
    X("cuModuleLoadFatBinary", "", 2000, 0, LOAD_IMAGE, NONE, NONE)                                                    \
    X("cuLibraryLoadData", "", 12000, 0, LOAD_IMAGE, NONE, NONE)                                                       \
    X("cuModuleLoad", "", 2000, 0, LOAD_FILE, NONE, NONE)                                                              \
    X("cuLibraryLoadFromFile", "", 12000, 0, LOAD_FILE, NONE, NONE)                                                    \
    X("cuModuleGetFunction", "", 2000, 0, FIND_KERNEL, NONE, NONE)                                                     \
    X("cuLibraryGetKernel", "", 12000, 0, FIND_KERNEL, NONE, NONE)                                                     \
    X("cuKernelGetFunction", "", 12000, 0, KERNEL_FUNCTION, NONE, NONE)                                                \
    X("cuStreamDestroy", "_v2", 4000, 0, END_STREAM, NONE, NONE)                                                       \
    X("cuGreenCtxDestroy", "", 12040, 0, END_STREAM, NONE, NONE)                                                       \
    X("cuModuleUnload", "", 2000, 0, UNLOAD, NONE, NONE)                                                               \
    X("cuLibraryUnload", "", 12000, 0, UNLOAD, NONE, NONE)                                                             \
    X("cuDevicePrimaryCtxRetain", "", 7000, 0, NEW_CONTEXT, NONE, NONE)                                                \
    X("cuCtxCreate", "_v2", 3020, 0, NEW_CONTEXT, NONE, NONE)                                                          \
    X("cuCtxCreate", "_v3", 11040, 0, NEW_CONTEXT, NONE, NONE)                                                         \
    X("cuCtxCreate", "_v4", 12050, 0, NEW_CONTEXT, NONE, NONE)                                                         \
    X("cuCtxDestroy", "", 2000, 0, END_CONTEXT, NONE, NONE)                                                            \
    X("cuCtxDestroy", "_v2", 4000, 0, END_CONTEXT, NONE, NONE)                                                         \
    X("cuCtxDetach", "", 2000, 0, END_CONTEXT, NONE, NONE)                                                             \
    X("cuDevicePrimaryCtxReset", "", 7000, 0, END_CONTEXT, NONE, NONE)                                                 \
    X("cuDevicePrimaryCtxReset", "_v2", 11000, 0, END_CONTEXT, NONE, NONE)                                             \
    X("cuDevicePrimaryCtxRelease", "", 7000, 0, END_CONTEXT, NONE, NONE)                                               \
    X("cuDevicePrimaryCtxRelease", "_v2", 11000, 0, END_CONTEXT, NONE, NONE)
// clang-format on

#endif
