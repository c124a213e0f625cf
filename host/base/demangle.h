/* Turns the symbol of a C++ function into the name that its author wrote. */
#ifndef DEVLOG_BASE_DEMANGLE_H
#define DEVLOG_BASE_DEMANGLE_H

/* Returns a name that the caller frees, or NULL if memory ran out. A symbol that isn't mangled comes back as it is, and
 * a very long one is cut and ends in "...". Any thread may call it, but with no lock held: the first call takes the
 * loader's lock. */
char *demangle(const char *symbol);

#endif
