/* Binding: points each device module's devlog_binding at its context's control block. Any thread may call these. */
#ifndef DEVLOG_CONTEXT_MODULES_H
#define DEVLOG_CONTEXT_MODULES_H

#include "context/context.h"

/* Each source file that includes devlog.cuh is added as it is loaded, and removed as it is unloaded. Both run under the
 * loader's lock. With `bind`, the module is bound at once to every context that there is. */
void modules_add(const struct devlog_module *module, bool bind);
void modules_remove(const struct devlog_module *module);

/* For a forked child, whose exit removes the modules, though the parent's watcher may have held one's lock. */
void modules_after_fork(void);

/* Returns how many modules were ever added. */
unsigned modules_added(void);

/* Binds the modules that aren't yet bound to this context, and is quick when there are none. Otherwise it calls the
 * CUDA runtime and takes the loader's lock. */
void modules_bind(struct context *context);

/* Binds a module of the current context by its variable's name, and returns a devlog_status. DEVLOG_ERROR_STATE means
 * that the module has no statements. */
int modules_bind_by_name(struct context *context, CUmodule module);

/* Returns whether this library can serve a module of that layout. The first time that it can't, it says so. */
bool modules_layout_served(uint64_t layout);

#endif
