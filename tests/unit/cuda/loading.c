/* Uses the library as the constructors of a plugin would, at awkward moments. Its arguments are a case and plugin.c. */
#include "base/clock.h"

#include <devlog/detail/layout.h>
#include <devlog/devlog.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const struct devlog_library *devlog_add_module(const struct devlog_module *module);
void while_loading(struct devlog_module *module);
void while_unloading(const struct devlog_module *module);
void while_loading_module(void);

static void (*constructor)(struct devlog_module *module);

static atomic_int starter_id;
static pthread_t starter;

static void *start(void *unused) {
    starter_id = gettid();
    devlog_start(NULL);
    return unused;
}

static bool sleeps(int thread_id) {
    char text[512];
    (void)snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread_id);
    FILE *file = fopen(text, "r");
    if (file == NULL)
        return false;
    const bool asleep = fgets(text, sizeof text, file) != NULL && strstr(text, ") S ") != NULL;
    (void)fclose(file);
    return asleep;
}

/* Starts while another thread's start is waiting for the loader. */
static void start_beside_another(struct devlog_module *module) {
    (void)module;
    pthread_create(&starter, NULL, start, NULL);
    while (!sleeps(starter_id))
        clock_sleep_ns(NS_PER_MS);
    devlog_start(NULL);
}

static struct devlog_binding_words binding;
static atomic_bool whole;

static int locate(void **address) {
    *address = &binding;
    return 0;
}

/* As with -rdc, the module doesn't exist until its last file has been added. */
static int locate_once_whole(void **address) {
    return whole ? locate(address) : 1;
}

static void add_many_files(void) {
    static struct devlog_module files[100];
    for (size_t i = 0; i < 100; ++i) {
        files[i] = (struct devlog_module){DEVLOG_LAYOUT, locate_once_whole};
        whole = i == 99;
        devlog_add_module(&files[i]);
    }
}

static atomic_bool retrying;

/* The watcher's second try waits for the loading to end, as a runtime that calls dlopen would. */
static int locate_after_loading(void **address) {
    if (gettid() == getpid())
        return 1;
    for (retrying = true; !whole;)
        clock_sleep_ns(NS_PER_MS);
    return locate(address);
}

static void add_during_a_retry(void) {
    static const struct devlog_module files[] = {{DEVLOG_LAYOUT, locate_after_loading}, {DEVLOG_LAYOUT, locate}};
    devlog_add_module(&files[0]);
    while (!retrying)
        clock_sleep_ns(NS_PER_MS);
    devlog_add_module(&files[1]);
}

void while_loading(struct devlog_module *module) {
    constructor(module);
}

static void await(const atomic_bool *flag) {
    while (!*flag)
        clock_sleep_ns(NS_PER_MS);
}

static atomic_bool driver_loads_library;
static atomic_bool in_cuda;
static atomic_bool loader_is_taken;

/* What a call of CUDA may do. It comes once the main thread has had its chance to take the loader's lock. */
static void load_library_in_cuda(void) {
    in_cuda = true;
    await(&loader_is_taken);
    dlopen("libm.so.6", RTLD_LAZY);
}

void while_loading_module(void) {
    if (driver_loads_library)
        load_library_in_cuda();
}

static void start_in_constructor(struct devlog_module *module) {
    (void)module;
    loader_is_taken = true;
    if (devlog_start(NULL) != DEVLOG_OK)
        exit(3);
    devlog_set_level(DEVLOG_LEVEL_INFO);
}

static void launch_in_constructor(struct devlog_module *module) {
    (void)module;
    loader_is_taken = true;
    typedef int launcher(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
                         void **);
    launcher *launch = __extension__(launcher *) dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
    for (int i = 0; i < 20; ++i) {
        if (launch(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL) != 0)
            exit(3);
    }
}

/* Loads the plugin while another thread's start is inside the driver. */
static int load_during_a_start(const char *plugin) {
    driver_loads_library = true;
    pthread_create(&starter, NULL, start, NULL);
    await(&in_cuda);
    return dlopen(plugin, RTLD_NOW) == NULL || pthread_join(starter, NULL) != 0;
}

static const struct devlog_library *library;
static atomic_bool unloaded;

static int locate_by_loading(void **address) {
    if (gettid() == getpid())
        return 1;
    load_library_in_cuda();
    return locate(address);
}

static void add_plugins_module(struct devlog_module *module) {
    *module = (struct devlog_module){DEVLOG_LAYOUT, locate_by_loading};
    library = devlog_add_module(module);
}

void while_unloading(const struct devlog_module *module) {
    loader_is_taken = true;
    if (library != NULL)
        library->remove_module(module);
    unloaded = true;
}

/* Unloads the plugin while the watcher is binding its module. */
static int unload_during_a_retry(const char *plugin) {
    devlog_start(NULL);
    void *handle = dlopen(plugin, RTLD_NOW);
    await(&in_cuda);
    dlclose(handle);
    loader_is_taken = true;
    await(&unloaded);
    return 0;
}

static int two_starts(const char *plugin) {
    return dlopen(plugin, RTLD_NOW) == NULL || pthread_join(starter, NULL) != 0;
}

static int bind_files(void (*add)(void)) {
    devlog_start(NULL);
    add();
    const bool bound = binding.control != 0;
    whole = true;
    return !bound;
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        int (*run)(const char *plugin);
        void (*constructor)(struct devlog_module *module);
    } cases[] = {{"two_starts", two_starts, start_beside_another},
                 {"start_during_a_start", load_during_a_start, start_in_constructor},
                 {"launch_during_a_start", load_during_a_start, launch_in_constructor},
                 {"unload_during_a_retry", unload_during_a_retry, add_plugins_module}};
    if (count != 3)
        return 2;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
        constructor = cases[i].constructor;
        if (strcmp(words[1], cases[i].name) == 0)
            return cases[i].run(words[2]);
    }
    return bind_files(strcmp(words[1], "many_files") == 0 ? add_many_files : add_during_a_retry);
}
