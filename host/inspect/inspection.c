/* The memory that an inspection owns. */
#include "inspect/inspection.h"

#include <stdlib.h>

struct inspection_storage {
    struct inspection_storage *next;
    max_align_t bytes[];
};

void inspection_free(struct inspection *inspection) {
    for (struct inspection_storage *storage = inspection->storage, *next; storage != NULL; storage = next) {
        next = storage->next;
        free(storage);
    }
    *inspection = (struct inspection){0};
}

void *inspection_allocate(struct inspection *inspection, size_t bytes) {
    struct inspection_storage *storage = calloc(1, sizeof *storage + bytes);
    if (storage == NULL)
        return NULL;
    storage->next = inspection->storage;
    inspection->storage = storage;
    return storage->bytes;
}

const char *inspection_keep(struct inspection *inspection, const char *text, size_t bytes) {
    char *copy = bytes != 0 ? inspection_allocate(inspection, bytes + 1) : NULL;
    return copy != NULL ? memcpy(copy, text, bytes) : "";
}
