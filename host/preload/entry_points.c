/* Finds the driver's entry points, and hands out wrappers in their place. */
#include "preload/entry_points.h"

#include "cuda/build_variant.h"
#include "preload/forward.h"
#include "preload/roles.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#define WRAPPED_ROW(name, symbol, base, version, per_thread, parameters)                                               \
    {#symbol, #base, version, per_thread, ROLE_PLAIN, ARGUMENT_NONE, ARGUMENT_NONE, (any_function *)wrap_##name},
#define FORWARDED_ROW(name, suffix, version, per_thread, role, stream, argument)                                       \
    {name suffix, name, version, per_thread, ROLE_##role, stream, argument, NULL},

enum { NONE = ARGUMENT_NONE, DEFAULT = ARGUMENT_DEFAULT };
static const struct entry_row rows[] = {WRAPPED_ENTRY_POINTS(WRAPPED_ROW) FORWARDED_ENTRY_POINTS(FORWARDED_ROW)};
#define ROW_COUNT (sizeof rows / sizeof *rows)

/* The listed entry points come first. The others take the later places as the program looks them up. */
static _Atomic(any_function *) reals[FORWARD_THUNKS];

/* ISO C has no cast between pointers to functions and to objects, which dlsym needs. */
union address {
    void *object;
    any_function *function;
};

const struct entry_row *entry_row(size_t entry) {
    static const struct entry_row plain = {.role = ROLE_PLAIN, .stream = ARGUMENT_NONE, .argument = ARGUMENT_NONE};
    return entry < ROW_COUNT ? &rows[entry] : &plain;
}

static CUresult absent(void) {
    return CUDA_ERROR_NOT_INITIALIZED;
}

static any_function *find_in_driver(const char *symbol) {
    void *handle = dlopen(DRIVER_FILE_NAME, RTLD_LAZY | RTLD_NOLOAD);
    any_function *found = (union address){handle != NULL ? build_variant_dlsym(handle, symbol) : NULL}.function;
    (void)dlerror(); /* The program may be about to ask whether its own dlsym failed. */
    return found;
}

any_function *entry_real(size_t entry) {
    if (reals[entry] == NULL && entry < ROW_COUNT)
        reals[entry] = find_in_driver(rows[entry].symbol);
    return reals[entry] != NULL ? reals[entry] : (any_function *)absent;
}

size_t entry_count(void) {
    return ROW_COUNT;
}

void *entry_wrapper(size_t entry) {
    return (union address){.function = entry_row(entry)->typed != NULL ? entry_row(entry)->typed : forward_thunk(entry)}
        .object;
}

/* Any call may be the first to give a fault's error, and the program may abort the moment that it sees that. */
static void *wrap_unlisted(void *found) {
    any_function *real = (union address){found}.function;
    for (size_t entry = ROW_COUNT; entry < FORWARD_THUNKS; ++entry) {
        any_function *known = NULL;
        if (reals[entry] == real || atomic_compare_exchange_strong(&reals[entry], &known, real) || known == real)
            return entry_wrapper(entry);
    }
    return found;
}

void *entry_wrap_symbol(const char *symbol, void *found) {
    if (found == NULL || !isupper((unsigned char)symbol[2]))
        return found;
    for (size_t entry = 0; entry < ROW_COUNT; ++entry) {
        if (strcmp(rows[entry].symbol, symbol) == 0)
            return entry_real(entry) == (union address){found}.function ? entry_wrapper(entry) : found;
    }
    return find_in_driver(symbol) == (union address){found}.function ? wrap_unlisted(found) : found;
}

/* One name stands for several functions, and a later driver may add one with other parameters. So a row's wrapper is
 * handed out only if the driver gives the very same address for the version that the row was written against. */
static void *wrap_found(const char *base, void *found) {
    for (size_t entry = 0; entry < ROW_COUNT; ++entry) {
        const cuuint64_t flags =
            rows[entry].per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
        void *known = NULL;
        if (strcmp(rows[entry].base, base) == 0 &&
            REAL(address_2)(base, &known, rows[entry].version, flags, NULL) == CUDA_SUCCESS && known == found) {
            if (reals[entry] == NULL)
                reals[entry] = (union address){found}.function;
            return entry_wrapper(entry);
        }
    }
    return wrap_unlisted(found);
}

/* The runtime calls cuCtxGetCurrent inside nearly all of its own calls. That only reads a thread's variable, and gives
 * no fault's error, so it is left unwrapped. */
static CUresult wrap_result(CUresult result, const char *base, void **found) {
    if (result == CUDA_SUCCESS && *found != NULL && strcmp(base, "cuCtxGetCurrent") != 0)
        *found = wrap_found(base, *found);
    return result;
}

CUresult wrap_address(const char *base, void **found, int version, cuuint64_t flags) {
    return wrap_result(REAL(address)(base, found, version, flags), base, found);
}

CUresult wrap_address_2(const char *base, void **found, int version, cuuint64_t flags, void *status) {
    return wrap_result(REAL(address_2)(base, found, version, flags, status), base, found);
}
