/* Keeps the library's files off the numbers of closed standard streams. */
#include "base/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

unsigned descriptors_hold_standard(void) {
    unsigned held = 0;
    int fd;
    while ((fd = open("/", O_PATH | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        held |= 1U << fd;
    if (fd >= 0)
        close(fd);
    return held;
}

void descriptors_release(unsigned held) {
    for (; held != 0; held &= held - 1)
        close(__builtin_ctz(held));
}
