/* Gives each host thread a control block, an id, and a slot for its marks. */
#include "context/host_threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

static struct devlog_control stopped; /* Host statements see this block while logging has not started. */
static atomic_bool taken[HOST_THREAD_SLOTS];
static pthread_key_t slot_key; /* Each thread's value points at its own flag in `taken`. */
static _Thread_local uint32_t id;

static void free_slot(void *slot) {
    *(atomic_bool *)slot = false;
}
static void clear_id_after_fork(void) {
    id = 0;
}

__attribute__((constructor)) static void set_up(void) {
    stopped.level = DEVLOG_STOPPED; /* An initialiser would put the whole block in the library's file. */
    pthread_key_create(&slot_key, free_slot);
    pthread_atfork(NULL, NULL, clear_id_after_fork);
}

static uint32_t thread_id(void) {
    if (id == 0)
        id = (uint32_t)gettid();
    return id;
}

/* Returns the calling thread's slot, or HOST_THREAD_SLOTS if none is left. The slot is freed when the thread ends. */
static uint32_t thread_slot(void) {
    atomic_bool *slot = pthread_getspecific(slot_key);
    for (uint32_t i = 0; slot == NULL && i < HOST_THREAD_SLOTS; ++i) {
        if (!taken[i] && !atomic_exchange(&taken[i], true))
            pthread_setspecific(slot_key, slot = &taken[i]);
    }
    return slot != NULL ? (uint32_t)(slot - taken) : HOST_THREAD_SLOTS;
}

struct devlog_library host_threads_library = {.control = &stopped, .thread_id = thread_id, .thread_slot = thread_slot};

void host_threads_set_control(struct devlog_control *control) {
    __atomic_store_n(&host_threads_library.control, control != NULL ? control : &stopped, __ATOMIC_RELEASE);
}

uint32_t host_threads_level(void) {
    return __atomic_load_n(&__atomic_load_n(&host_threads_library.control, __ATOMIC_ACQUIRE)->level, __ATOMIC_ACQUIRE);
}
