/* Notes what each module was built for, and journals a kernel that can't be loaded as a launch that was refused. */
#include "preload/module_calls.h"

#include "journal/images.h"
#include "journal/launcher.h"

#include <stdlib.h>

/* The runtime asks for every kernel when it loads eagerly, and libraries ask for kernels only to see whether they would
 * run. So a failure counts if it is part of a launch, or if the program itself asked for that one kernel. */
static bool is_meant_to_run(const struct stack *stack) {
    const char *asker = NULL;
    for (uint32_t i = 0; stack != NULL && i < stack->depth; ++i) {
        const struct stack_frame *frame = stack->frames[i];
        if (strstr(frame->function, "cudaLaunch") != NULL || strstr(frame->function, "__cudaGetKernel") != NULL)
            return true;
        if (asker == NULL && strstr(frame->binary, "/libcudart.") == NULL)
            asker = frame->binary;
    }
    const char *loading = getenv("CUDA_MODULE_LOADING");
    return asker != NULL && strstr(asker, ".so") == NULL && (loading == NULL || strcmp(loading, "EAGER") != 0);
}

void module_note_call(const struct forwarded *call, CUresult result) {
    const enum role role = call->row->role;
    void *second = (void *)call->words[1];
    if (result == CUDA_SUCCESS && (role == ROLE_LOAD_IMAGE || role == ROLE_LOAD_FILE)) {
        const struct image_targets targets =
            role == ROLE_LOAD_IMAGE ? image_read_targets(second) : (struct image_targets){0};
        images_add(*(void **)call->words[0], &targets);
    }
    struct problem ignored;
    if (!refusal_is_for_image(result) || role < ROLE_FIND_KERNEL || driver_load(&ignored) != DRIVER_READY)
        return;
    const struct stack *stack = stack_take(role);
    struct context *context = is_meant_to_run(stack) ? role_start_context(CU_STREAM_LEGACY) : NULL;
    if (context == NULL)
        return;
    const char *symbol = role == ROLE_FIND_KERNEL ? (const char *)call->words[2] : NULL;
    if (role == ROLE_KERNEL_FUNCTION && driver.kernel_name != NULL)
        driver.kernel_name(&symbol, second);
    const struct image_targets targets = role == ROLE_FIND_KERNEL ? images_find(second) : refusal_targets_of(second);
    launcher_refuse_unloadable(context, symbol, stack, &targets, result);
}
