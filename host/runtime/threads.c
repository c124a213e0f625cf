/* Gives each host thread an id, and a slot for its marks. */
#include "runtime/threads.h"

#include "runtime/device.h"

#include <unistd.h>

static atomic_bool taken[HOST_THREAD_SLOTS];
static pthread_key_t slot_key; /* Points into `taken`. */
static _Thread_local uint32_t id;

static void free_slot(void *slot) {
    *(atomic_bool *)slot = false;
}
static void forget_id(void) {
    id = 0;
}

__attribute__((constructor)) static void set_up(void) {
    pthread_key_create(&slot_key, free_slot);
    pthread_atfork(NULL, NULL, forget_id);
}

uint32_t threads_id(void) {
    if (id == 0)
        id = (uint32_t)gettid();
    return id;
}

uint32_t threads_slot(void) {
    atomic_bool *slot = pthread_getspecific(slot_key);
    for (uint32_t i = 0; slot == NULL && i < HOST_THREAD_SLOTS; ++i) {
        if (!taken[i] && !atomic_exchange(&taken[i], true))
            pthread_setspecific(slot_key, slot = &taken[i]);
    }
    return slot != NULL ? (uint32_t)(slot - taken) : HOST_THREAD_SLOTS;
}
