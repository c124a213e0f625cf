/* Binding: points each device module's devlog_binding at its context's control block. */
#ifndef DEVLOG_CONTEXT_MODULES_H
#define DEVLOG_CONTEXT_MODULES_H

#include "context/context.h"

/* The source files that include devlog.cuh. These two run under the loader's lock, so they wait for no lock but the
 * module's own. With `bind`, it is bound to the devices that there are. */
void modules_add(const struct devlog_module *module, bool bind);
void modules_remove(const struct devlog_module *module);

/* In a forked child, whose exit removes the modules: the watcher may have held a lock. */
void modules_after_fork(void);

/* How many were ever added. */
unsigned modules_added(void);

/* Binds those that aren't yet bound to this device. It is quick when there are none. */
void modules_bind(struct context *context);

/* Binds a module of the current context by its variable's name. DEVLOG_ERROR_STATE means that it has no statements. */
int modules_bind_by_name(struct context *context, CUmodule module);

/* Says so, once, if this library can't serve a module of that layout. */
bool modules_layout_served(uint64_t layout);

#endif
