/* Runs functions of the program that loads it, under the loader's lock. It lends them a module of its own. */
#include <devlog/detail/layout.h>

void while_loading(struct devlog_module *module);
void while_unloading(const struct devlog_module *module);

static struct devlog_module module;

__attribute__((constructor)) static void load(void) {
    while_loading(&module);
}

__attribute__((destructor)) static void unload(void) {
    while_unloading(&module);
}
