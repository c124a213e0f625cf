/* A sorted set of small structs, on libc's tsearch. */
#include "render/tree.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

void *tree_find(void *tree, const void *key, tree_order *order) {
    void *const *node = (void *const *)tfind(key, &tree, order);
    return node != NULL ? *node : NULL;
}

void *tree_add(void **tree, const void *item, size_t size, tree_order *order) {
    void *copy = malloc(size);
    if (copy != NULL && tsearch(memcpy(copy, item, size), tree, order) != NULL)
        return copy;
    free(copy);
    return NULL;
}

void tree_free(void *tree) {
    tdestroy(tree, free);
}
