/* Keeps objects for the life of the process, and finds them by a hash. */
#include "stack/interned.h"

#include <pthread.h>
#include <stdlib.h>

#define MOST_BYTES (32U << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t bytes_used;
static atomic_bool is_full;
static struct interned_table texts;
static struct interned_table frames_by_contents;
static struct interned_table stacks;
static uint32_t frame_count;
static uint32_t stack_count;
static _Atomic(const struct stack *) stacks_by_id[STACK_MOST_STACKS];

void interned_lock(void) {
    pthread_mutex_lock(&lock);
}

void interned_unlock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void hold_lock_across_fork(void) {
    pthread_atfork(interned_lock, interned_unlock, interned_unlock);
}

static void *allocate_if(bool has_room, size_t bytes) {
    void *memory = has_room && bytes <= MOST_BYTES - bytes_used ? calloc(1, bytes) : NULL;
    bytes_used += memory != NULL ? bytes : 0;
    if (memory == NULL)
        is_full = true;
    return memory;
}

void *interned_allocate(size_t bytes) {
    return allocate_if(true, bytes);
}

bool interned_is_full(void) {
    return is_full;
}

void interned_add(struct interned_table *table, struct interned *object, uint64_t key) {
    _Atomic(const struct interned *) *bucket = &table->buckets[key >> (64 - INTERNED_BUCKET_BITS)];
    *object = (struct interned){*bucket, key};
    atomic_store_explicit(bucket, object, memory_order_release);
}

/* Adds an object that is a struct interned and then `bytes` bytes, and returns those bytes or NULL. The caller may fill
 * them in afterwards, since this file's own tables are read only under the lock. */
static void *add_body(struct interned_table *table, uint64_t key, bool has_room, size_t bytes) {
    struct interned *object = allocate_if(has_room, sizeof *object + bytes);
    if (object != NULL)
        interned_add(table, object, key);
    return object != NULL ? object + 1 : NULL;
}

static const void *find_body(struct interned_table *table, uint64_t key) {
    const struct interned *object = interned_find(table, key);
    return object != NULL ? object + 1 : NULL;
}

const char *interned_text(const char *text) {
    if (text == NULL || text[0] == '\0')
        return "";
    uint64_t key = 0;
    const size_t length = strlen(text);
    for (size_t i = 0; i < length; ++i)
        key = interned_mix(key, (unsigned char)text[i]);
    const char *known = find_body(&texts, key);
    if (known != NULL)
        return known;
    char *copy = add_body(&texts, key, true, length + 1);
    return copy != NULL ? memcpy(copy, text, length + 1) : "";
}

const struct stack_frame *interned_frame(struct stack_frame frame) {
    frame.function = interned_text(frame.function);
    frame.file = interned_text(frame.file);
    frame.binary = interned_text(frame.binary);
    uint64_t key = interned_mix(interned_mix(frame.is_python, (uintptr_t)frame.function), (uintptr_t)frame.file);
    key = interned_mix(interned_mix(key, (uintptr_t)frame.binary), (uint64_t)frame.line << 32 | frame.address);
    const struct stack_frame *known = find_body(&frames_by_contents, key);
    if (known != NULL)
        return known;
    struct stack_frame *copy = add_body(&frames_by_contents, key, frame_count < STACK_MOST_FRAMES, sizeof frame);
    if (copy != NULL) {
        *copy = frame;
        copy->id = frame_count++;
    }
    return copy;
}

const struct stack *interned_stack(const struct stack_frame *const *frames, uint32_t depth) {
    uint64_t key = 0;
    for (uint32_t i = 0; i < depth; ++i) {
        if (frames[i] == NULL)
            return NULL;
        key = interned_mix(key, (uintptr_t)frames[i]);
    }
    const struct stack *known = find_body(&stacks, key);
    if (known != NULL || depth == 0)
        return known;
    const size_t bytes = depth * sizeof(const struct stack_frame *);
    struct stack *copy = add_body(&stacks, key, stack_count < STACK_MOST_STACKS, sizeof *copy + bytes);
    if (copy != NULL) {
        *copy = (struct stack){stack_count++, depth};
        memcpy(copy->frames, frames, bytes);
        stacks_by_id[copy->id] = copy;
    }
    return copy;
}

const struct stack *interned_stack_by_id(uint32_t id) {
    return id < STACK_MOST_STACKS ? stacks_by_id[id] : NULL;
}
