/* A plugin that starts logging into a callback of its own, and never stops. */
#include <devlog/devlog.h>

#include <stdio.h>

static void print(const devlog_record *const *records, size_t count, void *user) {
    (void)records;
    (void)user;
    printf("plugin got %zu\n", count);
    (void)fflush(stdout);
}

__attribute__((constructor)) static void start(void) {
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.callback = print;
    devlog_start(&options);
}
