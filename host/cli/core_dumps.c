/* Maps and inspects the core dumps that a command line names. */
#include "cli/core_dumps.h"

#include "cli/command.h"
#include "cli/say.h"
#include "inspect/inspect.h"
#include "report/dump_report.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns a descriptor for the file if it is a dump, and otherwise -1. */
static int open_dump(const char *path, struct stat *status) {
    char start[64];
    const int fd = stat(path, status) == 0 && S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const ssize_t bytes = fd >= 0 ? read(fd, start, sizeof start) : 0;
    if (bytes > 0 && inspect_is_dump(start, (size_t)bytes) && fstat(fd, status) == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

bool core_dumps_named(const struct options *options) {
    for (size_t i = 0; i < options->operand_count; ++i) {
        struct stat status;
        const int fd = open_dump(options->operands[i], &status);
        if (fd >= 0) {
            close(fd);
            return true;
        }
    }
    return false;
}

/* A dump can hold all of a GPU's memory, and mapping it reads only the pages that are needed. */
static bool inspect_file(struct inspected_dump *dump, struct problem *problem) {
    struct stat status;
    const int fd = open_dump(dump->path, &status);
    if (fd < 0)
        return problem_set(problem, "this is not a GPU core dump, but another source is; report on them separately");
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    const int error = errno;
    close(fd);
    if (bytes == MAP_FAILED)
        return problem_set(problem, "can't map it: %s", strerror(error));
    const bool done = inspect_dump(bytes, (size_t)status.st_size, NULL, &dump->inspection, problem);
    munmap(bytes, (size_t)status.st_size);
    return done;
}

int core_dumps_report(const struct options *options) {
    struct buffer list = {0};
    bool all_read = true;
    for (size_t i = 0; i < options->operand_count && buffer_reserve(&list, sizeof(struct inspected_dump)) != NULL;
         ++i) {
        struct inspected_dump dump = {.path = options->operands[i]};
        struct problem problem;
        if (inspect_file(&dump, &problem)) {
            buffer_add(&list, &dump, sizeof dump);
        } else {
            say("%s: %s", dump.path, problem.text);
            all_read = false;
        }
    }
    struct inspected_dump *dumps = ITEMS(struct inspected_dump, list);
    const size_t count = ITEM_COUNT(struct inspected_dump, list);
    struct buffer text = {.failed = list.failed};
    if (count > 0)
        (options->output == OUTPUT_JSON ? dumps_add_json : dumps_add_text)(&text, dumps, count);
    for (size_t i = 0; i < count; ++i)
        inspection_free(&dumps[i].inspection);
    buffer_free(&list);
    const int status = output_and_free(&text);
    return all_read ? status : STATUS_FAILED;
}
