/* Names and finds the parts of a rotating archive. */
#include "archive/series.h"

#include "archive/chunk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".part"
#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

static struct series_path copy_of(const char *path) {
    struct series_path copy;
    (void)snprintf(copy.text, sizeof copy.text, "%s", path);
    return copy;
}

struct series_path series_part_path(const char *stem, uint64_t number) {
    struct series_path path;
    (void)snprintf(path.text, sizeof path.text, "%.*s" SUFFIX "%" PRIu64, PATH_MAX, stem, number);
    return path;
}

/* Whether `text` is just a part's suffix, as series_part_path writes it. */
static bool read_suffix(const char *text, uint64_t *number) {
    if (text == NULL || strncmp(text, SUFFIX, sizeof SUFFIX - 1) != 0)
        return false;
    *number = strtoull(text + sizeof SUFFIX - 1, NULL, 10);
    return strcmp(series_part_path("", *number).text, text) == 0;
}

struct series_path series_stem(const char *path) {
    struct series_path stem = copy_of(path);
    char *dot = strrchr(stem.text, '.');
    uint64_t number;
    if (read_suffix(dot, &number))
        *dot = '\0';
    return stem;
}

struct series_path series_resolve(const char *path) {
    uint64_t number;
    struct archive_part_head head;
    if (!read_suffix(strrchr(path, '.'), &number) || (number != SERIES_DRAFT && access(path, F_OK) == 0))
        return copy_of(path);
    const struct series_path stem = series_stem(path);
    const int fd = series_open_part(stem.text, &head);
    if (fd < 0)
        return copy_of(path);
    close(fd);
    return number < head.number ? stem : copy_of(path);
}

bool series_read_head(int fd, struct archive_part_head *head) {
    struct scanner scanner = {.fd = fd, .offset = sizeof(struct archive_header), .only_kind = ARCHIVE_CHUNK_PART};
    const bool found = scanner_next(&scanner) == SCAN_CHUNK && scanner.payload.size >= sizeof *head;
    if (found)
        memcpy(head, scanner.payload.bytes, sizeof *head);
    scanner_free(&scanner);
    return found && head->series != 0 && head->number != 0;
}

/* Merely opening a FIFO or a device has effects, so only a regular file is opened. */
static int open_regular(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    errno = ENOENT;
    return S_ISREG(status.st_mode) ? open(path, READ_FLAGS) : -1;
}

int series_open_part(const char *path, struct archive_part_head *head) {
    const int fd = open_regular(path);
    if (fd < 0 || series_read_head(fd, head))
        return fd;
    close(fd);
    errno = ENOENT;
    return -1;
}

static int highest_first(const void *a, const void *b) {
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first < second) - (first > second);
}

void series_list(const char *stem, struct buffer *numbers) {
    const char *slash = strrchr(stem, '/'), *name = slash != NULL ? slash + 1 : stem;
    const size_t length = strlen(name);
    struct series_path path = copy_of(stem);
    DIR *folder = opendir(dirname(path.text));
    if (folder == NULL)
        return;
    uint64_t number;
    for (const struct dirent *item; (item = readdir(folder)) != NULL;)
        if (strncmp(item->d_name, name, length) == 0 && read_suffix(item->d_name + length, &number))
            buffer_add(numbers, &number, sizeof number);
    closedir(folder);
    if (numbers->size > 0)
        qsort(numbers->bytes, numbers->size / sizeof number, sizeof number, highest_first);
}

struct archive_key series_key(int fd, const char *path) {
    struct archive_part_head head;
    struct stat status = {0};
    if (!series_read_head(fd, &head)) {
        fstat(fd, &status);
        return (struct archive_key){status.st_dev, status.st_ino, 0};
    }
    struct series_path real;
    if (realpath(path, real.text) == NULL)
        real = copy_of(path);
    stat(dirname(real.text), &status);
    return (struct archive_key){status.st_dev, status.st_ino, head.series};
}

bool series_same_key(struct archive_key a, struct archive_key b) {
    return a.device == b.device && a.inode == b.inode && a.series == b.series;
}

bool series_path_has_key(const char *path, struct archive_key key) {
    const int fd = open_regular(path);
    if (fd < 0)
        return false;
    const bool same = series_same_key(series_key(fd, path), key);
    close(fd);
    return same;
}
