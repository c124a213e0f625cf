/* A fake driver, which runs no kernel. The function that FAKE_DRIVER_FAILS names fails, and most do nothing. */
#include "answers.h"
#include "cuda/driver.h"

#include <stdlib.h>
#include <string.h>

CUresult answer(const char *symbol) {
    const char *failing = getenv("FAKE_DRIVER_FAILS");
    return failing != NULL && strcmp(failing, symbol) == 0 ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

/* These functions are weak, so that another file can give one a body. */
#define FAKE(member, symbol, parameters)                                                                               \
    __attribute__((weak)) CUresult fake_##member(void) __asm__(#symbol);                                               \
    CUresult fake_##member(void) {                                                                                     \
        return answer(#symbol);                                                                                        \
    }
DRIVER_FUNCTIONS(FAKE)
