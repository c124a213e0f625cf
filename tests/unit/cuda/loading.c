/* Uses the library as the constructors of a plugin would, at awkward moments. Its arguments are a case and plugin.c. */
#include "base/clock.h"

#include <devlog/detail/layout.h>
#include <devlog/devlog.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const struct devlog_library *devlog_add_module(const struct devlog_module *module);
void while_loading(void);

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
void while_loading(void) {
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

int main(int count, char **words) {
    if (count != 3)
        return 2;
    if (strcmp(words[1], "two_starts") == 0)
        return dlopen(words[2], RTLD_NOW) == NULL || pthread_join(starter, NULL) != 0;
    devlog_start(NULL);
    if (strcmp(words[1], "many_files") == 0)
        add_many_files();
    else
        add_during_a_retry();
    const bool bound = binding.control != 0;
    whole = true;
    return !bound;
}
