/* A sorted set of small structs, on libc's tsearch. It has no lock. A NULL pointer is an empty tree.
 *
 * This is a file of its own because <search.h> defines a `struct entry`, which clashes with that of ring/entry.h. */
#ifndef DEVLOG_RENDER_TREE_H
#define DEVLOG_RENDER_TREE_H

#include <stddef.h>

typedef int tree_order(const void *a, const void *b);

/* Returns the item that equals `key`, or NULL. */
void *tree_find(void *tree, const void *key, tree_order *order);

/* Adds a copy of an item that the tree lacks, and returns the copy, or NULL if memory ran out. The tree owns it. */
void *tree_add(void **tree, const void *item, size_t size, tree_order *order);

void tree_free(void *tree);

#endif
