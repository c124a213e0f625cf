/* Wraps the driver's ways to launch a kernel. */
#include "journal/gate.h"
#include "journal/kernels.h"
#include "journal/launcher.h"
#include "preload/roles.h"

#include <string.h>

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

static struct launch_details details_of(const struct arguments *arguments) {
    const CUlaunchConfig *config = arguments->config;
    struct launch_details details = {.arguments = {arguments->parameters, arguments->extra}};
    for (unsigned i = 0; config->attrs != NULL && i < config->numAttrs; ++i) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            details.dependent = attribute->value.programmaticStreamSerializationAllowed != 0;
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(details.cluster, &attribute->value.clusterDim, sizeof details.cluster);
    }
    return details;
}

static CUresult journal(struct arguments *arguments) {
    const CUlaunchConfig *config = arguments->config;
    entry_real(arguments->entry); /* Finding it takes the loader's lock, so that is done before any of the journal's. */
    if (config == NULL)
        return (CUresult)call_driver(arguments);
    CUstream stream = stream_meant(config->hStream, entry_row(arguments->entry)->per_thread);
    struct launch_details details = details_of(arguments);
    details.stream = known_streams_find(stream);
    struct context *context = details.stream.context != NULL ? details.stream.context : role_start_context(stream);
    if (context == NULL) {
        gate_stream(stream);
        return role_note_result((CUresult)call_driver(arguments));
    }
    const struct devlog_launch_call call = {.function = arguments->function,
                                            .name = KERNEL_UNKNOWN,
                                            .stream = stream,
                                            .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                                            .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                                            .shared_bytes = config->sharedMemBytes,
                                            .launch = call_driver,
                                            .context = arguments};
    return role_note_result((CUresult)launcher_run_kernel(context, &call, &details));
}

/* This gathers the LAUNCH_PARAMETERS of the function that uses it. */
#define CONFIG (&(CUlaunchConfig){grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, NULL, 0})

CUresult wrap_launch(LAUNCH_PARAMETERS, void **extra) {
    return journal(&(struct arguments){ENTRY_launch, CONFIG, function, parameters, extra});
}

CUresult wrap_launch_pt(LAUNCH_PARAMETERS, void **extra) {
    return journal(&(struct arguments){ENTRY_launch_pt, CONFIG, function, parameters, extra});
}

CUresult wrap_cooperative(LAUNCH_PARAMETERS) {
    return journal(&(struct arguments){ENTRY_cooperative, CONFIG, function, parameters, NULL});
}

CUresult wrap_cooperative_pt(LAUNCH_PARAMETERS) {
    return journal(&(struct arguments){ENTRY_cooperative_pt, CONFIG, function, parameters, NULL});
}

CUresult wrap_extended(const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra) {
    return journal(&(struct arguments){ENTRY_extended, config, function, parameters, extra});
}

CUresult wrap_extended_pt(const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra) {
    return journal(&(struct arguments){ENTRY_extended_pt, config, function, parameters, extra});
}
