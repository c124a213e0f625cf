/* Binds device modules to their context's control block. */
#include "context/modules.h"

#include "base/doze.h"
#include "base/library_hold.h"
#include "base/loader_lock.h"
#include "base/notice.h"

#include <stdlib.h>

#define MAX_CONTEXTS 16U
/* With -rdc, a module exists only once all its files' constructors have run, so a first failure proves nothing. */
#define MAX_TRIES 40U

/* A node of the list of modules. Nodes are used again, and never freed, so the list can be walked with no lock. */
struct listed {
    struct listed *next;
    pthread_mutex_t lock; /* Guards the members below. It is held while the module is being bound. */
    _Atomic(const struct devlog_module *) module; /* NULL when the node is free. */
    unsigned tries;
    unsigned bound_count;
    unsigned long long bound[MAX_CONTEXTS]; /* The ids of the latest contexts that it was bound to. */
};

static _Atomic(struct listed *) list;
static atomic_uint added;

unsigned modules_added(void) {
    return added;
}

void modules_remove(const struct devlog_module *module) {
    for (struct listed *node = list; node != NULL; node = node->next) {
        if (node->module != module)
            continue;
        pthread_mutex_lock(&node->lock);
        node->tries = node->bound_count = 0;
        node->module = NULL;
        pthread_mutex_unlock(&node->lock);
    }
}

void modules_after_fork(void) {
    for (struct listed *node = list; node != NULL; node = node->next)
        pthread_mutex_init(&node->lock, NULL);
}

bool modules_layout_served(uint64_t layout) {
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (layout != DEVLOG_LAYOUT && !atomic_flag_test_and_set(&said))
        notice("some code was built with a devlog.cuh of layout %llu, and library %s serves up to %u, so it won't log; "
               "upgrade the library",
               (unsigned long long)layout, DEVLOG_VERSION, DEVLOG_LAYOUT);
    return layout == DEVLOG_LAYOUT;
}

static bool bind_variable(struct context *context, uint64_t address) {
    const struct devlog_binding_words words = {.control = context->control,
                                               .layout = DEVLOG_LAYOUT,
                                               .warp_slots = context->mark_slots,
                                               .warps_per_sm = context->warps_per_sm};
    doze_forbid();
    if (!context_write(context, address, &words, sizeof words))
        return false;
    __atomic_fetch_add(&context_state(context_first())->modules, 1, __ATOMIC_RELAXED);
    return true;
}

static bool is_bound(const struct listed *node, const struct context *context) {
    for (unsigned i = 0; i < node->bound_count && i < MAX_CONTEXTS; ++i) {
        if (node->bound[i] == context->id)
            return true;
    }
    return false;
}

static bool needs_binding(const struct listed *node, const struct context *context) {
    return node->module != NULL && node->tries < MAX_TRIES && !is_bound(node, context);
}

/* Call it with the node's lock held. */
static void bind_listed(struct context *context, struct listed *node) {
    const struct devlog_module *module = node->module;
    if (!needs_binding(node, context) || !context_present(context))
        return;
    void *address = NULL;
    const CUstreamCaptureMode mode = driver_enter(context->handle);
    const int status = module->locate(&address);
    driver_leave(mode);
    if (status == 0 && bind_variable(context, (uintptr_t)address))
        node->bound[node->bound_count++ % MAX_CONTEXTS] = context->id;
    else if (++node->tries == MAX_TRIES)
        notice("a module can't log on GPU %d (CUDA error %d); see that it was built for this GPU", context->ordinal,
               status);
}

/* Returns a free node with its lock held, or NULL if memory ran out. */
static struct listed *claim_node(void) {
    struct listed *node = list;
    while (node != NULL && node->module != NULL)
        node = node->next;
    if (node == NULL && (node = malloc(sizeof *node)) != NULL) {
        *node = (struct listed){.next = list, .lock = PTHREAD_MUTEX_INITIALIZER};
        while (!atomic_compare_exchange_weak(&list, &node->next, node))
            ;
    }
    if (node != NULL)
        pthread_mutex_lock(&node->lock);
    return node;
}

void modules_add(const struct devlog_module *module, bool bind) {
    ++added;
    doze_forbid();
    struct listed *node = module->locate != NULL ? claim_node() : NULL;
    if (node == NULL)
        return;
    node->module = module;
    /* Only this module is bound here. A thread that is binding another may be waiting for the loader's lock. */
    for (struct context *context = bind ? context_first() : NULL; context != NULL; context = context->next) {
        if (context->ordinal >= 0)
            bind_listed(context, node);
    }
    pthread_mutex_unlock(&node->lock);
}

/* Binding may need the loader's lock, under which dlclose would wait for the node's. So the module's library is held
 * meanwhile, and a dlclose leaves the unloading to this thread. */
static void bind_holding_library(struct context *context, struct listed *node) {
    if (!lock_unless_loading(&node->lock))
        return;
    const struct devlog_module *module = needs_binding(node, context) ? node->module : NULL;
    pthread_mutex_unlock(&node->lock);
    void *library = module != NULL ? library_hold((uintptr_t)module) : NULL;
    if (module != NULL && lock_unless_loading(&node->lock)) {
        if (node->module == module)
            bind_listed(context, node);
        pthread_mutex_unlock(&node->lock);
    }
    library_release(library);
}

void modules_bind(struct context *context) {
    for (struct listed *node = context->ordinal >= 0 && !context->dead ? list : NULL; node != NULL; node = node->next)
        bind_holding_library(context, node);
}

int modules_bind_by_name(struct context *context, CUmodule module) {
    CUdeviceptr address;
    size_t bytes = 0;
    struct devlog_binding_words words;
    const CUstreamCaptureMode mode = driver_enter(context->handle);
    CUresult result = driver.module_variable(&address, &bytes, module, "devlog_binding");
    /* clang, as a CUDA compiler, mangles the name of a static variable. */
    if (result == CUDA_ERROR_NOT_FOUND)
        result = driver.module_variable(&address, &bytes, module, "_ZL14devlog_binding");
    driver_leave(mode);
    if (result == CUDA_ERROR_NOT_FOUND)
        return DEVLOG_ERROR_STATE;
    /* Only this much of the variable is the same in every layout. */
    const size_t common = offsetof(struct devlog_binding_words, warp_slots);
    if (result != CUDA_SUCCESS || bytes < common || !context_read(context, address, &words, common))
        return DEVLOG_ERROR_CUDA;
    if (!modules_layout_served(words.layout))
        return DEVLOG_ERROR_VERSION;
    if (bytes < sizeof words)
        return DEVLOG_ERROR_CUDA;
    return words.control == context->control || bind_variable(context, address) ? DEVLOG_OK : DEVLOG_ERROR_CUDA;
}
