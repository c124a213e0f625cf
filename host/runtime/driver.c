/* Loads the CUDA driver. */
#include "runtime/driver.h"

#include "runtime/flavour.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

struct driver driver;

static enum driver_state state = DRIVER_ABSENT;
static struct problem trouble;

static bool find(void *handle, const char *symbol, void *member) {
    void *function = flavour_dlsym(handle, symbol);
    memcpy(member, &function, sizeof function);
    if (function != NULL)
        return true;
    (void)dlerror();
    return problem_set(&trouble, "the CUDA driver has no %s; upgrade it to one for CUDA 12.4 or later", symbol);
}

static void load(void) {
    void *handle = dlopen(DRIVER_FILE_NAME, RTLD_NOW);
    if (handle == NULL)
        (void)dlerror(); /* The program would take it for its own. */
    if (handle == NULL || !find(handle, "cuInit", &driver.init))
        return;
    const CUresult result = driver.init(0);
    if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY)
        return;
    state = DRIVER_BROKEN;
#define DRIVER_FIND(member, symbol, parameters) &&find(handle, #symbol, &driver.member)
    if (!(true DRIVER_FUNCTIONS(DRIVER_FIND)))
        return;
    if (result == CUDA_SUCCESS)
        state = DRIVER_READY;
    else
        problem_set(&trouble, "the CUDA driver failed to start (%s); see whether nvidia-smi works",
                    driver_error_name(result));
}

enum driver_state driver_load(struct problem *problem) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (state == DRIVER_BROKEN)
        *problem = trouble;
    return state;
}

const char *driver_error_name(CUresult error) {
    const char *name = NULL;
    return driver.error_name(error, &name) == CUDA_SUCCESS ? name : "an unknown CUDA error";
}

bool driver_error_is_sticky(CUresult error) {
    /* By number, since older toolkits lack the names of 226 (a contained error) and 721 (leaked tensor memory). */
    static const int sticky[] = {214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
    for (size_t i = 0; i < sizeof sticky / sizeof *sticky; ++i) {
        if ((int)error == sticky[i])
            return true;
    }
    return false;
}

/* A bit for each enter, the innermost lowest. After a push that failed, a pop would take the program's context. */
static _Thread_local unsigned pushed;

CUstreamCaptureMode driver_enter(CUcontext context) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    pushed = pushed << 1 | (driver.push_context(context) == CUDA_SUCCESS);
    driver.exchange_capture_mode(&mode);
    return mode;
}

void driver_leave(CUstreamCaptureMode mode) {
    CUcontext context;
    driver.exchange_capture_mode(&mode);
    if ((pushed & 1) != 0)
        driver.pop_context(&context);
    pushed >>= 1;
}

CUresult driver_queue_writes(CUstream stream, const struct journal_write *writes, size_t count) {
    CUstreamBatchMemOpParams operations[DRIVER_MAX_WRITES];
    for (size_t i = 0; i < count; ++i) {
        const bool wide = writes[i].bytes == sizeof(uint64_t);
        operations[i] = (CUstreamBatchMemOpParams){
            .writeValue = {.operation = wide ? CU_STREAM_MEM_OP_WRITE_VALUE_64 : CU_STREAM_MEM_OP_WRITE_VALUE_32,
                           .address = writes[i].address,
                           .value64 = writes[i].value}};
    }
    return count > 0 ? driver.stream_writes(stream, (unsigned)count, operations, 0) : CUDA_SUCCESS;
}
