/* Queues the journal's own work in a stream. */
#include "journal/stream_ops.h"

void stream_ops_add_gate(struct stream_ops *ops, uint64_t address) {
    if (address == 0)
        return;
    ops->of[ops->count++] = (CUstreamBatchMemOpParams){.waitValue = {.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32,
                                                                     .address = address,
                                                                     .flags = CU_STREAM_WAIT_VALUE_EQ}};
}

void stream_ops_add_write32(struct stream_ops *ops, uint64_t address, uint32_t value) {
    ops->of[ops->count++] = (CUstreamBatchMemOpParams){
        .writeValue = {.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32, .address = address, .value64 = value}};
}

void stream_ops_add_write64(struct stream_ops *ops, uint64_t address, uint64_t value) {
    ops->of[ops->count++] = (CUstreamBatchMemOpParams){
        .writeValue = {.operation = CU_STREAM_MEM_OP_WRITE_VALUE_64, .address = address, .value64 = value}};
}

bool stream_ops_queue(struct stream_ops *ops, CUstream stream) {
    return ops->count == 0 || driver.stream_writes(stream, ops->count, ops->of, 0) == CUDA_SUCCESS;
}

bool stream_queue_marker(const struct context *context, CUstream stream, struct marker *marker) {
    const CUlaunchConfig config = {1, 1, 1, MARKER_THREADS, 1, 1, 0, stream, NULL, 0};
    return context->marker_kernel != NULL &&
           driver.launch_extended(&config, context->marker_kernel, (void *[]){marker}, NULL) == CUDA_SUCCESS;
}
