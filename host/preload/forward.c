/* One wrapper for any of the driver's functions, whatever its parameters. */
#include "preload/forward.h"

#include "preload/roles.h"

#include <string.h>

#define WORDS                                                                                                          \
    uintptr_t w0, uintptr_t w1, uintptr_t w2, uintptr_t w3, uintptr_t w4, uintptr_t w5, uintptr_t w6, uintptr_t w7,    \
        uintptr_t w8, uintptr_t w9, uintptr_t w10, uintptr_t w11, uintptr_t w12, uintptr_t w13, uintptr_t w14,         \
        uintptr_t w15, uintptr_t w16, uintptr_t w17, double f0, double f1
#define ARGUMENTS w0, w1, w2, w3, w4, w5, w6, w7, w8, w9, w10, w11, w12, w13, w14, w15, w16, w17

/* No function of the driver's has a third floating-point parameter, so the thunk's index travels in its place. Words
 * that the caller didn't pass are read from its frame, which a sanitizer would object to, and are never used. */
CUresult forward_call(WORDS, double index_bits);

__attribute__((used, no_sanitize("address", "thread"))) CUresult forward_call(WORDS, double index_bits) {
    size_t entry;
    memcpy(&entry, &index_bits, sizeof entry);
    const struct entry_row *row = entry_row(entry);
    CUresult (*real)(WORDS) = (CUresult(*)(WORDS))entry_real(entry);
    /* A framework makes many calls that have no role, so those skip the copy of their arguments. */
    if (row->role == ROLE_PLAIN) {
        const CUresult result = real(ARGUMENTS, f0, f1);
        return result == CUDA_SUCCESS ? result : role_after(&(struct forwarded){.row = row}, result);
    }
    const struct forwarded call = {row, {ARGUMENTS}};
    role_before(&call);
    return role_after(&call, real(ARGUMENTS, f0, f1));
}

// clang-format off
__asm__(".pushsection .text\n"
        ".balign " FORWARD_TEXT(FORWARD_THUNK_BYTES) "\n"
        ".globl forward_thunks\n"
        ".hidden forward_thunks\n"
        "forward_thunks:\n"
        ".set .Lentry, 0\n"
        ".rept " FORWARD_TEXT(FORWARD_THUNKS) "\n"
        FORWARD_LANDING_PAD
        FORWARD_PASS_INDEX(".Lentry")
        FORWARD_JUMP "forward_call\n"
        ".balign " FORWARD_TEXT(FORWARD_THUNK_BYTES) "\n"
        ".set .Lentry, .Lentry + 1\n"
        ".endr\n"
        ".popsection");
// clang-format on
__attribute__((visibility("hidden"))) void forward_thunks(void);

any_function *forward_thunk(size_t entry) {
    return (any_function *)((uintptr_t)forward_thunks + entry * FORWARD_THUNK_BYTES);
}
