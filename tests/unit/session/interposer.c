/* Somebody else's dlsym, which knows one more name. It finds the real dlsym from the handle SEARCH_FROM. */
#include <dlfcn.h>
#include <string.h>

#ifdef __aarch64__
#define VERSION "GLIBC_2.17"
#else
#define VERSION "GLIBC_2.2.5"
#endif

void *dlsym(void *handle, const char *name) {
    static char invented[] = "interposed";
    typedef void *dlsym_function(void *, const char *);
    if (strcmp(name, "invented") == 0)
        return invented;
    return (__extension__(dlsym_function *) dlvsym(SEARCH_FROM, "dlsym", VERSION))(handle, name);
}
