/* Demangles with the C++ runtime's own demangler. */
#include "base/demangle.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_SYMBOL 1024U /* libstdc++ refuses a longer one, to protect its stack. */
#define MOST_OPEN_SCOPES 48U
#define MOST_CUTS 200U

typedef char *demangler(const char *symbol, char *buffer, size_t *size, int *status);

/* The C++ runtime is loaded and not linked, since a preloaded copy could displace the newer one that a program brings.
 */
static demangler *find_demangler(void) {
    static _Atomic(demangler *) found;
    static atomic_bool tried;
    if (!tried) {
        void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY);
        found = __extension__(demangler *)(runtime != NULL ? dlsym(runtime, "__cxa_demangle") : NULL);
        (void)dlerror(); /* Otherwise the program would take this error for its own. */
        tried = true;
    }
    return found;
}

/* The last template argument of a cut symbol may have been cut too, and then it is wrong. This drops it. */
static char *mark_as_cut(char *name) {
    size_t length = strlen(name);
    while (length > 0 && name[length - 1] != ',' && name[length - 1] != '<')
        --length;
    char *marked = NULL;
    const bool made = length > 0 && asprintf(&marked, "%.*s...", (int)length, name) >= 0;
    free(name);
    return made ? marked : NULL;
}

/* A symbol refers only to its own earlier parts. So its start is a valid symbol too, once each scope that is open there
 * has been closed with an E. Trying is simpler than parsing the symbol to count those scopes. */
static char *demangle_start(demangler *library, const char *symbol) {
    char start[LONGEST_SYMBOL];
    for (size_t cut = 1; cut <= MOST_CUTS; ++cut) {
        const size_t length = LONGEST_SYMBOL - MOST_OPEN_SCOPES - cut;
        memcpy(start, symbol, length);
        for (size_t end = length; end < length + MOST_OPEN_SCOPES; ++end) {
            int status;
            start[end] = '\0';
            char *name = library(start, NULL, NULL, &status);
            if (name != NULL)
                return mark_as_cut(name);
            start[end] = 'E';
        }
    }
    return NULL;
}

char *demangle(const char *symbol) {
    demangler *library = strncmp(symbol, "_Z", 2) == 0 ? find_demangler() : NULL;
    int status;
    char *name = library != NULL ? library(symbol, NULL, NULL, &status) : NULL;
    if (name == NULL && library != NULL && strlen(symbol) > LONGEST_SYMBOL)
        name = demangle_start(library, symbol);
    return name != NULL ? name : strdup(symbol);
}
