/* A FIFO through which the driver's core dump comes into memory. */
#include "session/dump_fifo.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define STEP_BYTES ((size_t)16 << 20)
#define MOST_BYTES ((size_t)2 << 30) /* A full H100 with PyTorch's modules takes a tenth of this. */
#define PIPE_BYTES (1 << 20)
#define SILENCE_MS 30000

static char path[32];

const char *dump_fifo_create(const char *folder, struct problem *problem) {
    char name[PATH_MAX + 64];
    (void)snprintf(name, sizeof name, "%s/.dump-%d-%" PRId64, folder, (int)getpid(), clock_wall_ns());
    const int fd = mkfifo(name, 0600) == 0 ? open(name, O_PATH | O_CLOEXEC) : -1;
    const int error = errno;
    unlink(name);
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (fd >= 0 && access(path, R_OK | W_OK) == 0)
        return path;
    if (fd >= 0) {
        close(fd);
        problem_set(problem, "/proc is not mounted");
    } else {
        problem_set(problem, "no FIFO can be made in %s (%s); set DEVLOG_DIR", folder, strerror(error));
    }
    return NULL;
}

int dump_fifo_await(void) {
    struct stat file;
    int fd = -1;
    while (stat(path, &file) == 0 && S_ISFIFO(file.st_mode) && (fd = open(path, O_RDONLY | O_CLOEXEC)) < 0 &&
           (errno == EINTR || errno == EMFILE || errno == ENFILE))
        clock_sleep_ns(10 * NS_PER_MS);
    return fd;
}

/* Remapping moves no bytes, so the dump is never in memory twice. */
static bool make_room(struct dump *dump) {
    if (dump->size < dump->mapped)
        return true;
    if (dump->mapped >= MOST_BYTES)
        return false;
    void *bytes = dump->mapped == 0 ? mmap(NULL, STEP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                    : mremap(dump->bytes, dump->mapped, dump->mapped + STEP_BYTES, MREMAP_MAYMOVE);
    if (bytes == MAP_FAILED)
        return false;
    dump->bytes = bytes;
    dump->mapped += STEP_BYTES;
    return true;
}

bool dump_fifo_read(int fd, struct dump *dump, struct problem *problem) {
    *dump = (struct dump){0};
    fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
    bool fits = true;
    bool ended = false;
    while (!ended && poll(&(struct pollfd){fd, POLLIN, 0}, 1, SILENCE_MS) != 0) {
        char discarded[16384];
        if (fits && !(fits = make_room(dump)))
            dump_free(dump);
        const ssize_t got = fits ? read(fd, dump->bytes + dump->size, dump->mapped - dump->size)
                                 : read(fd, discarded, sizeof discarded);
        dump->size += fits && got > 0 ? (size_t)got : 0;
        ended = got == 0 || (got < 0 && errno != EINTR);
    }
    /* If the driver has only paused, closing the FIFO would make its next write raise SIGPIPE in the program. */
    if (ended)
        close(fd);
    if (!ended)
        return problem_set(problem, "the driver stopped in the middle of its core dump");
    return fits || problem_set(problem, "the driver's core dump didn't fit in memory");
}

void dump_free(struct dump *dump) {
    if (dump->mapped != 0)
        munmap(dump->bytes, dump->mapped);
    *dump = (struct dump){0};
}
