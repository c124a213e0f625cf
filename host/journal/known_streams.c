/* Remembers each thread's latest streams. */
#include "journal/known_streams.h"

#include "cuda/build_variant.h"

#define SLOT_BITS 4U

struct slot {
    uint64_t key;
    uint64_t era;
    struct known_stream known;
};

static _Atomic uint64_t era = 1;
static _Thread_local struct slot slots[1U << SLOT_BITS];

/* A default stream's handle is a small number, and means a stream of whichever context is current. */
static uint64_t key_of(CUstream stream) {
    CUcontext current = NULL;
    if ((uintptr_t)stream <= (uintptr_t)CU_STREAM_PER_THREAD)
        driver.current_context(&current);
    return (uintptr_t)current + (uintptr_t)stream;
}

static struct slot *slot_of(uint64_t key) {
    return &slots[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS)];
}

struct known_stream known_streams_find(CUstream stream) {
    /* Until there is a GPU's context, the driver may not have been loaded. */
    const struct context *host = context_first();
    if (host == NULL || host->next == NULL)
        return (struct known_stream){0};
    const uint64_t key = key_of(stream);
    const struct slot *slot = slot_of(key);
    return slot->key == key && slot->era == era && slot->known.context->logging && !slot->known.context->dead
               ? slot->known
               : (struct known_stream){0};
}

void known_streams_add(CUstream stream, struct known_stream known) {
    if (!build_variant_wrapped)
        return;
    const uint64_t key = key_of(stream);
    *slot_of(key) = (struct slot){key, era, known};
}

void known_streams_expire(void) {
    ++era;
}
