/* Ties a kernel of PyTorch's backward pass to the forward operator that it differentiates. */
#include "stack/autograd.h"

#include "stack/interned.h"

#include <dlfcn.h>

#define FORWARD_SLOTS 65536U
#define NO_STACK 0xffffU

/* The start of torch::autograd::Node, whose base is std::enable_shared_from_this. */
struct node {
    const struct type_info *const *methods;
    const void *self;
    const void *counts;
    uint64_t sequence_number;
};

/* The start of the C++ ABI's description of a class whose first base isn't at its start. */
struct type_info {
    const void *methods;
    const char *name;
    uint32_t flags;
    uint32_t base_count;
    const struct type_info *first_base;
};

struct shared_counts {
    const void *methods;
    atomic_int owners;
};

/* A std::shared_ptr<Node>. The third word makes C return it through memory, as C++ does. */
struct shared_node {
    const struct node *node;
    struct shared_counts *counts;
    void *unused;
};

static _Atomic(uint64_t (*)(void)) next_sequence_number;
static _Atomic(struct shared_node (*)(void)) current_node;

/* Each holds the low half of a sequence number plus one in its high half, and a stack's id. */
static _Atomic uint64_t forward[FORWARD_SLOTS];
_Static_assert(STACK_MOST_STACKS <= NO_STACK, "a stack's id fits 16 bits");

/* A PyTorch that holds its nodes in another way would have to be called in another way. */
static bool has_shared_nodes(void *library) {
    const struct type_info *type = dlsym(library, "_ZTIN5torch8autograd4NodeE");
    return type != NULL && type->base_count == 1 &&
           strncmp(type->first_base->name, "St23enable_shared_from_this", strlen("St23enable_shared_from_this")) == 0;
}

void autograd_find(void) {
    void *library = current_node == NULL ? dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *peek = library != NULL ? dlsym(library, "_ZN2at15sequence_number4peekEv") : NULL;
    if (peek != NULL && has_shared_nodes(library)) {
        next_sequence_number = __extension__(uint64_t(*)(void)) peek;
        current_node =
            __extension__(struct shared_node(*)(void)) dlsym(library, "_ZN5torch8autograd16get_current_nodeEv");
    }
    (void)dlerror(); /* Otherwise the program would take this error for its own. */
}

/* Each thread counts its own nodes from 0, so a number that two threads have used names neither's operator. */
static void note_forward(uint64_t count, const struct stack *stack) {
    static _Thread_local uint64_t last_count;
    if (count == last_count)
        return;
    last_count = count;
    _Atomic uint64_t *slot = &forward[count % FORWARD_SLOTS];
    const bool is_contested = atomic_load_explicit(slot, memory_order_relaxed) >> 32 == (uint32_t)count;
    atomic_store_explicit(slot, count << 32 | (stack != NULL && !is_contested ? stack->id : NO_STACK),
                          memory_order_release);
}

/* These operators launch no kernel on the way forward, so the launch that followed them belongs to a later line. */
static bool launches_nothing_forward(const struct node *node) {
    static const char *const kinds[] = {"View",   "Select",   "Slice", "Expand", "Permute",   "Transpose",
                                        "9TBack", "queeze",   "Alias", "Split",  "AsStrided", "Unbind",
                                        "Unfold", "Diagonal", "Clone", "Copy",   "Detach",    "Chunk"};
    const char *name = node->methods[-1]->name;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; ++i) {
        if (strstr(name, kinds[i]) != NULL)
            return strstr(name, "IndexSelect") == NULL && strstr(name, "MaskedSelect") == NULL;
    }
    return false;
}

/* The answer for each class of node is kept in the lowest bit of its table of methods' address. */
static bool has_no_forward_launch(const struct node *node) {
    static _Atomic uintptr_t known[256];
    _Atomic uintptr_t *slot = &known[interned_mix(0, (uintptr_t)node->methods) >> 56];
    uintptr_t answer = atomic_load_explicit(slot, memory_order_relaxed);
    if ((answer & ~(uintptr_t)1) != (uintptr_t)node->methods)
        *slot = answer = (uintptr_t)node->methods | launches_nothing_forward(node);
    return (answer & 1) != 0;
}

const struct stack *autograd_note_launch(const struct stack *stack) {
    struct shared_node (*const get_node)(void) = current_node;
    if (get_node == NULL)
        return NULL;
    note_forward(next_sequence_number(), stack);
    const struct shared_node running = get_node();
    if (running.node == NULL || running.counts == NULL)
        return NULL;
    --running.counts->owners; /* This gives back the call's reference. The thread's own keeps the node alive. */
    const uint64_t count = running.node->sequence_number + 1;
    const uint64_t entry = atomic_load_explicit(&forward[count % FORWARD_SLOTS], memory_order_acquire);
    return count != 0 && entry >> 32 == (uint32_t)count && !has_no_forward_launch(running.node)
               ? interned_stack_by_id(entry & NO_STACK)
               : NULL;
}
