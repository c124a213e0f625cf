/* Notes what the driver's allocators give and take back. */
#include "preload/memory_calls.h"

#include "journal/allocations.h"

static uint64_t result_at(const struct forwarded *call, int index) {
    return *(const uint64_t *)call->words[index];
}

static bool is_captured(const struct forwarded *call) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    driver.capture_info(stream_meant((CUstream)call->words[call->row->stream], call->row->per_thread), &status, NULL,
                        NULL, NULL, NULL);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void add(uint64_t base, uint64_t bytes, enum ring_memory_kind kind, const struct stack *stack) {
    struct allocation_owner owner = {0};
    if (kind != RING_MEMORY_POOL && kind != RING_MEMORY_MAPPING && kind != RING_MEMORY_GRAPH &&
        (owner.handle = driver_context_of(CU_STREAM_LEGACY)) != NULL)
        driver.context_id(owner.handle, &owner.id);
    allocations_add(base, bytes, kind, owner, stack);
}

static void add_imported(uint64_t address, const struct stack *stack) {
    CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    CUdeviceptr start = 0;
    size_t bytes = 0;
    if (driver.pointer_attributes(2, which, (void *[]){&start, &bytes}, address) == CUDA_SUCCESS &&
        address - start < bytes)
        add(address, start + bytes - address, RING_MEMORY_IMPORTED, stack);
}

/* One call may unmap several adjacent mappings. */
static void unmap(uint64_t base, uint64_t bytes, uint64_t called, const struct stack *stack) {
    for (uint64_t done = 0, step = 1; done < bytes && step != 0; done += step)
        step = allocations_free(base + done, called, RING_FREED_AT_ONCE, stack);
}

static void add_node(const CUDA_MEM_ALLOC_NODE_PARAMS *params, const struct stack *stack) {
    add(params->dptr, params->bytesize, RING_MEMORY_GRAPH, stack);
}

void memory_note_call(const struct forwarded *call, uint64_t called) {
    const uintptr_t *words = call->words;
    const enum role role = call->row->role;
    const struct any_node *node = role == ROLE_ANY_NODE ? (const void *)words[call->row->argument] : NULL;
    struct problem ignored;
    if ((node != NULL && node->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && node->type != CU_GRAPH_NODE_TYPE_MEM_FREE) ||
        driver_load(&ignored) != DRIVER_READY)
        return;
    const struct stack *stack = stack_take(role);
    switch (role) {
    case ROLE_ALLOCATE:
        add(result_at(call, 0), words[1], RING_MEMORY_DEVICE, stack);
        break;
    case ROLE_ALLOCATE_MANAGED:
        add(result_at(call, 0), words[1], RING_MEMORY_MANAGED, stack);
        break;
    case ROLE_ALLOCATE_PINNED:
        add(result_at(call, 0), words[1], RING_MEMORY_PINNED, stack);
        break;
    case ROLE_ALLOCATE_PITCHED:
        add(result_at(call, 0), result_at(call, 1) * words[3], RING_MEMORY_DEVICE, stack);
        break;
    case ROLE_REGISTER:
        add(words[0], words[1], RING_MEMORY_REGISTERED, stack);
        break;
    case ROLE_MAP:
        add(words[0], words[1], RING_MEMORY_MAPPING, stack);
        break;
    case ROLE_UNMAP:
        unmap(words[0], words[1], called, stack);
        break;
    case ROLE_ALLOCATE_IN_STREAM:
        add(result_at(call, 0), words[1], is_captured(call) ? RING_MEMORY_GRAPH : RING_MEMORY_POOL, stack);
        break;
    case ROLE_IMPORT:
        add_imported(result_at(call, 0), stack);
        break;
    case ROLE_FREE:
    case ROLE_RELEASE:
        allocations_free(words[0], called, RING_FREED_AT_ONCE, stack);
        break;
    case ROLE_FREE_IN_STREAM:
        allocations_free(words[0], called, is_captured(call) ? RING_FREED_IN_CAPTURE : RING_FREED_IN_STREAM, stack);
        break;
    case ROLE_ALLOCATION_NODE:
        add_node((const void *)words[call->row->argument], stack);
        break;
    case ROLE_FREE_NODE:
        allocations_free(words[call->row->argument], called, RING_FREED_BY_NODE, stack);
        break;
    default:
        if (node != NULL && node->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
            add_node(&node->allocation, stack);
        else if (node != NULL)
            allocations_free(node->freed, called, RING_FREED_BY_NODE, stack);
    }
}
