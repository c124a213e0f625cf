/* The fake driver's settings for core dumps. A test writes the dumps themselves. */
#include "fake_internal.h"

#include <fcntl.h>
#include <stdio.h>

enum { ON_EXCEPTION = 1, DUMP_FILE = 5 };

static char file[1024];
static bool turned_off;

int fake_open_dump(void) {
    return open(file, O_WRONLY | O_CLOEXEC);
}

bool fake_dumps_were_turned_off(void) {
    return turned_off;
}

FAKE_ENTRY(cuCoredumpSetAttribute, (int setting, void *value, size_t *size)) {
    turned_off = setting == ON_EXCEPTION && *size == 1 && !*(bool *)value;
    return CUDA_SUCCESS;
}

FAKE_ENTRY(cuCoredumpSetAttributeGlobal, (int setting, void *value)) {
    if (setting == DUMP_FILE)
        (void)snprintf(file, sizeof file, "%s", (const char *)value);
    return CUDA_SUCCESS;
}

/* The caller's value stays as it was, which is off. */
FAKE_ENTRY(cuCoredumpGetAttributeGlobal, (void)) {
    return CUDA_SUCCESS;
}
