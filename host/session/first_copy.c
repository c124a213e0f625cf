/* Finds the copy of the library that was loaded first. */
#include "session/first_copy.h"

#include "cuda/build_variant.h"

#include <dlfcn.h>
#include <string.h>

struct first_copy first_copy;

static void find(void *handle, const char *name, void *member) {
    void *function = build_variant_dlsym(handle, name);
    Dl_info theirs;
    Dl_info ours;
    if (function == NULL)
        (void)dlerror(); /* The program would take the error for its own. */
    else if (dladdr(function, &theirs) != 0 && dladdr(&first_copy, &ours) != 0 && theirs.dli_fbase != ours.dli_fbase)
        memcpy(member, &function, sizeof function);
}

/* This runs ahead of the library's other constructors, which may need to know. */
__attribute__((constructor(101))) static void find_first_copy(void) {
    /* Of several libraries with one soname, the loader gives the first. A preloaded one is always that. */
    void *handle = build_variant_wrapped ? NULL : dlopen(DEVLOG_LIBRARY_NAME, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == NULL)
        return;
#define FIND(function) find(handle, #function, (void *)&first_copy.function);
    FORWARDED_FUNCTIONS(FIND)
}
