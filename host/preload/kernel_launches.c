/* Wraps the driver's ways to launch a kernel. */
#include "journal/launcher.h"
#include "preload/entry_points.h"
#include "session/session.h"

struct arguments {
    enum entry_point entry;
    const CUlaunchConfig *config;
    CUfunction function;
    void **parameters;
    void **extra;
};

static int call_driver(void *user) {
    const struct arguments *a = user;
    const CUlaunchConfig *c = a->config;
    any_function *real = entry_real(a->entry);
    if (a->entry == ENTRY_extended || a->entry == ENTRY_extended_pt)
        return (int)((extended_function *)real)(c, a->function, a->parameters, a->extra);
    if (a->entry == ENTRY_cooperative || a->entry == ENTRY_cooperative_pt)
        return (int)((cooperative_function *)real)(a->function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX,
                                                   c->blockDimY, c->blockDimZ, c->sharedMemBytes, c->hStream,
                                                   a->parameters);
    return (int)((launch_function *)real)(a->function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX,
                                          c->blockDimY, c->blockDimZ, c->sharedMemBytes, c->hStream, a->parameters,
                                          a->extra);
}

static bool is_dependent(const CUlaunchConfig *config) {
    for (unsigned i = 0; config->attrs != NULL && i < config->numAttrs; ++i) {
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            return config->attrs[i].value.programmaticStreamSerializationAllowed != 0;
    }
    return false;
}

static CUresult journal(struct arguments *arguments, bool per_thread) {
    const CUlaunchConfig *config = arguments->config;
    entry_real(arguments->entry); /* Finding it takes the loader's lock, so that is done ahead of the journal's. */
    struct context *context = config != NULL ? session_start_context() : NULL;
    if (context == NULL)
        return (CUresult)call_driver(arguments);
    const struct devlog_launch_call call = {.function = arguments->function,
                                            .name = "(unknown kernel)",
                                            .stream = stream_meant(config->hStream, per_thread),
                                            .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                                            .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                                            .shared_bytes = config->sharedMemBytes,
                                            .launch = call_driver,
                                            .context = arguments};
    return (CUresult)launcher_run_kernel(context, &call, is_dependent(config));
}

/* The LAUNCH_PARAMETERS of the function around it. */
#define CONFIG (&(CUlaunchConfig){grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, NULL, 0})

CUresult wrap_launch(LAUNCH_PARAMETERS, void **extra) {
    return journal(&(struct arguments){ENTRY_launch, CONFIG, function, parameters, extra}, false);
}

CUresult wrap_launch_pt(LAUNCH_PARAMETERS, void **extra) {
    return journal(&(struct arguments){ENTRY_launch_pt, CONFIG, function, parameters, extra}, true);
}

CUresult wrap_cooperative(LAUNCH_PARAMETERS) {
    return journal(&(struct arguments){ENTRY_cooperative, CONFIG, function, parameters, NULL}, false);
}

CUresult wrap_cooperative_pt(LAUNCH_PARAMETERS) {
    return journal(&(struct arguments){ENTRY_cooperative_pt, CONFIG, function, parameters, NULL}, true);
}

CUresult wrap_extended(const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra) {
    return journal(&(struct arguments){ENTRY_extended, config, function, parameters, extra}, false);
}

CUresult wrap_extended_pt(const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra) {
    return journal(&(struct arguments){ENTRY_extended_pt, config, function, parameters, extra}, true);
}
