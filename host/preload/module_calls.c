/* Notes what each module was built for, and journals a kernel that can't be loaded as a launch that was refused. */
#include "preload/module_calls.h"

#include "journal/images.h"
#include "journal/launcher.h"

static void refuse(const char *symbol, const struct image_targets *targets, CUresult result) {
    struct context *context = role_start_context(CU_STREAM_LEGACY);
    if (context != NULL)
        launcher_refuse_unloadable(context, symbol, targets, result);
}

void module_note_call(const struct forwarded *call, CUresult result) {
    const enum role role = call->row->role;
    void *second = (void *)call->words[1];
    if (result == CUDA_SUCCESS && (role == ROLE_LOAD_IMAGE || role == ROLE_LOAD_FILE)) {
        const struct image_targets targets =
            role == ROLE_LOAD_IMAGE ? image_read_targets(second) : (struct image_targets){0};
        images_add(*(void **)call->words[0], &targets);
    }
    /* Libraries try images that may not suit the GPU, so a failure counts only once a kernel is asked for. */
    struct problem ignored;
    if (!refusal_is_for_image(result) || role < ROLE_FIND_KERNEL || driver_load(&ignored) != DRIVER_READY)
        return;
    const char *symbol = role == ROLE_FIND_KERNEL ? (const char *)call->words[2] : NULL;
    if (role == ROLE_KERNEL_FUNCTION && driver.kernel_name != NULL)
        driver.kernel_name(&symbol, second);
    const struct image_targets targets = role == ROLE_FIND_KERNEL ? images_find(second) : refusal_targets_of(second);
    refuse(symbol, &targets, result);
}
