/* Picks out of a stack the frames that its user wrote. */
#include "report/callers.h"

#include "base/source_file.h"
#include "report/places_text.h"

#include <ctype.h>

/* Each list ends in NULL. */
static const char *const framework_paths[] = {"-packages/torch/",
                                              "-packages/triton/",
                                              "-packages/cupy/",
                                              "-packages/cupy_backends/",
                                              "-packages/jax/",
                                              "-packages/jaxlib/",
                                              "-packages/jax_plugins/",
                                              "-packages/nvidia/",
                                              "-packages/numba/",
                                              "-packages/devlog/",
                                              "/torchinductor_",
                                              "/.triton/",
                                              "<frozen ",
                                              "<eval_with_key>",
                                              NULL};

static const char *const system_binaries[] = {
    "/libcuda.so",        "/libcudart.",  "/libcublas",  "/libcudnn",   "/libcufft",     "/libcurand", "/libcusolver",
    "/libcusparse",       "/libcupti",    "/libnccl",    "/libtorch",   "/libc10",       "/libc.so",   "/libpthread",
    "/libstdc++",         "/libffi",      "/libpython3", "/bin/python", "/lib-dynload/", "/ld-linux",  "/libdevlog",
    "/__triton_launcher", "/cuda_utils.", NULL};

static const char *const system_sources[] = {"/include/cuda_runtime", "/include/crt/",    ".stub.c",
                                             "/include/c++/",         "/include/thrust/", "/include/cub/",
                                             "/include/cccl/",        "/devlog/detail/",  NULL};

static const char *const runtime_functions[] = {"__device_stub_", "libcudart_static_", "__cuda",
                                                "cudart::",       "devlog::detail::",  NULL};

static bool has_any(const char *text, const char *const *parts) {
    while (*parts != NULL && strstr(text, *parts) == NULL)
        ++parts;
    return *parts != NULL;
}

/* Without their files, the functions of a static CUDA runtime are known only by their names. */
static bool is_runtime_call(const struct host_frame *frame) {
    const char *name = frame->function;
    name += strncmp(name, "cudaError ", strlen("cudaError ")) == 0 ? strlen("cudaError ") : 0;
    return frame->line == 0 && ((strncmp(name, "cuda", 4) == 0 && isupper((unsigned char)name[4])) ||
                                strcmp(name, "_start") == 0 || name[0] == '\0');
}

static bool is_hidden(const struct host_frame *frame) {
    /* torch.compile's code is in files that it names by a hash, and in a function that it compiles from a string. */
    if (frame->is_python)
        return has_any(frame->file, framework_paths) || source_file_name(frame->file, NULL) == NULL ||
               (strcmp(frame->file, "<string>") == 0 && strcmp(frame->function, "launcher") == 0) ||
               (strstr(frame->file, "/lib/python3") != NULL && strstr(frame->file, "-packages/") == NULL);
    return has_any(frame->binary, framework_paths) || has_any(frame->binary, system_binaries) ||
           has_any(frame->file, framework_paths) || has_any(frame->file, system_sources) ||
           has_any(frame->function, runtime_functions) || is_runtime_call(frame);
}

/* nvcc gives each kernel a function of the same name on the host. Debugging information may name it without its scope.
 */
static bool is_kernels_stub(const struct host_frame *frame, const char *kernel) {
    if (frame->is_python || kernel[0] == '\0')
        return false;
    struct buffer own = {0};
    struct buffer whole = {0};
    place_add_function(&own, frame->function);
    place_add_function(&whole, kernel);
    const char *last = strrchr(buffer_text(&whole), ':');
    /* A static kernel's name has a scope of the compiler's before it. */
    const char *same = strstr(kernel, frame->function);
    const bool has_signatures =
        strchr(frame->function, '(') != NULL && strchr(kernel, '(') != NULL && strchr(kernel, '<') == NULL;
    const bool is_stub = has_signatures ? same == kernel || (same != NULL && strncmp(kernel, "_INTERNAL_", 10) == 0)
                                        : strcmp(buffer_text(&own), buffer_text(&whole)) == 0 ||
                                              (last != NULL && strcmp(buffer_text(&own), last + 1) == 0);
    buffer_free(&own);
    buffer_free(&whole);
    return is_stub;
}

static bool is_modules_forward(const struct host_frame *frame) {
    const char *dot = strrchr(frame->function, '.');
    return frame->is_python && dot != NULL && strcmp(dot, ".forward") == 0 && strstr(frame->file, "/torch/_") == NULL;
}

void stack_view_read(struct stack_view *view, const struct ring *ring, uint32_t stack, const char *kernel) {
    const size_t count = origin_stack(ring, stack, view->frames);
    view->count = 0;
    view->module = NULL;
    view->is_in_allocator = false;
    for (size_t i = 0; i < count; ++i) {
        const struct host_frame frame = view->frames[i];
        if (view->module == NULL && is_modules_forward(&frame))
            view->module = frame.function;
        view->is_in_allocator |=
            strstr(frame.binary, "/libc10_cuda") != NULL || strstr(frame.binary, "/cupy/cuda/memory") != NULL;
        if (is_hidden(&frame))
            continue;
        if (!is_kernels_stub(&frame, kernel))
            view->frames[view->count++] = frame;
        kernel = "";
    }
}
