/* Keeps the library from confusing the standard streams with other files. */
#include "base/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat first_stderr;
static atomic_bool stderr_was_closed;

__attribute__((constructor)) static void note_first_stderr(void) {
    const int saved = errno;
    stderr_was_closed = fstat(STDERR_FILENO, &first_stderr) != 0;
    errno = saved;
}

unsigned descriptors_hold_standard(void) {
    unsigned held = 0;
    int fd;
    while ((fd = open("/", O_PATH | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        held |= 1U << fd;
    if (fd >= 0)
        close(fd);
    if ((held & 1U << STDERR_FILENO) != 0)
        stderr_was_closed = true;
    return held;
}

void descriptors_release(unsigned held) {
    for (; held != 0; held &= held - 1) {
        /* Another thread may have put a file of its own there with dup2. */
        const int flags = fcntl(__builtin_ctz(held), F_GETFL);
        if (flags >= 0 && (flags & O_PATH) != 0)
            close(__builtin_ctz(held));
    }
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A program that closes every descriptor and then opens files for writing gets the first of them as descriptor 0. */
static bool stdin_is_data_file(void) {
    struct stat input;
    return fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode) &&
           (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static bool is_stream(void) {
    struct stat now;
    struct stat output;
    if (fstat(STDERR_FILENO, &now) != 0) {
        stderr_was_closed = true;
        return false;
    }
    if (same_file(&now, &first_stderr) || (fstat(STDOUT_FILENO, &output) == 0 && same_file(&now, &output)))
        return true;
    /* dup2 and freopen never leave 2 closed, nor marked close-on-exec. */
    return fcntl(STDERR_FILENO, F_GETFD) == 0 &&
           ((!stderr_was_closed && !stdin_is_data_file()) || isatty(STDERR_FILENO) == 1);
}

bool descriptors_stderr_is_stream(void) {
    const int saved = errno;
    const bool stream = is_stream();
    errno = saved;
    return stream;
}
