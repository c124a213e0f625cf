/* Loads and unloads two plugins privately, as Python does. It links neither devlog nor CUDA. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *found(void *result) {
    if (result == NULL) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return result;
}

static void *load(const char *path) {
    return found(dlopen(path, RTLD_NOW | RTLD_LOCAL));
}

static int call(void *plugin, const char *name, int step) {
    int (*function)(int);
    *(void **)&function = found(dlsym(plugin, name));
    return function(step);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s ALPHA_LIBRARY BETA_LIBRARY\n", argv[0]);
        return 2;
    }
    void *alpha = load(argv[1]);
    int (*start)(void);
    *(void **)&start = found(dlsym(alpha, "start_logging"));
    if (start() != 0)
        return 1;

    for (int step = 1; step <= 2; ++step) {
        void *beta = load(argv[2]);
        if (call(beta, "beta", step) != 0 || dlclose(beta) != 0 || call(alpha, "alpha", step) != 0)
            return 1;
    }
    return dlclose(alpha);
}
