/* Opens a process's rings and its archive, and joins them into one source. */
#include "reader/parts.h"

#include "archive/reader.h"
#include "ring/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_archive(struct archive_part *archive) {
    if (archive == NULL)
        return;
    if (archive->reader != NULL)
        archive_reader_close(archive->reader);
    process_close(&archive->process);
    free(archive);
}

static void close_files(struct process *files) {
    if (files != NULL)
        process_close(files);
    free(files);
}

void source_close(struct source *source) {
    if (source == NULL)
        return;
    for (size_t i = 0; i < source->reader_count; i++)
        reader_close(source->readers[i]);
    close_archive(source->archive);
    close_files(source->files);
    free((void *)source->readers);
    free(source->strands);
    free(source);
}

static bool open_archive(struct source *source, int fd, const char *path, struct problem *problem) {
    struct archive_part *archive = source->archive = calloc(1, sizeof *archive);
    if (archive == NULL) {
        close(fd);
        return problem_set(problem, "out of memory for %s", path);
    }
    archive->key = series_key(fd, path);
    process_init(&archive->process, path);
    archive->reader = archive_open(fd, path, &archive->process, problem);
    if (archive->reader == NULL)
        return false;
    archive->process.alive = archive->live = archive_is_live(archive->reader);
    return true;
}

static bool open_files(struct source *source, const char *path, struct problem *problem) {
    struct process *files = malloc(sizeof *files);
    if (files == NULL)
        return problem_set(problem, "out of memory for %s", path);
    if (!process_open(files, path, problem)) {
        free(files);
        return false;
    }
    source->files = files;
    source->files_named = true;
    return true;
}

static bool open_either(struct source *source, const char *given, struct problem *problem) {
    struct series_path resolved = series_resolve(given);
    const char *path = resolved.text;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT) {
        resolved = series_resolve(given); /* A part may have been rotated away since the first look. */
        fd = open(resolved.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    if (fd < 0)
        return problem_set(problem, "can't open %s: %s", path, strerror(errno));
    struct stat file = {0};
    fstat(fd, &file);
    char magic[sizeof RING_MAGIC - 1];
    const ssize_t size = S_ISREG(file.st_mode) ? pread(fd, magic, sizeof magic, 0) : -1;
    const bool is_ring = size == sizeof magic && memcmp(magic, RING_MAGIC, sizeof magic) == 0;
    if (size >= 0 && !is_ring)
        return open_archive(source, fd, path, problem);
    close(fd);
    if (is_ring || S_ISDIR(file.st_mode))
        return open_files(source, path, problem);
    return problem_set(problem, "%s isn't a regular file; give an archive, a ring or a process's folder", path);
}

struct source *source_open(const char *path, struct problem *problem) {
    struct source *source = calloc(1, sizeof *source);
    if (source == NULL) {
        problem_set(problem, "out of memory for %s", path);
    } else if (!open_either(source, path, problem)) {
        source_close(source);
        source = NULL;
    }
    return source;
}

struct process *source_process(struct source *source) {
    return source->archive != NULL ? &source->archive->process : source->files;
}

const struct ring_identity *source_identity(const struct source *source) {
    if (source->files != NULL)
        return &source->files->rings[0]->identity;
    const struct archive_part *archive = source->archive;
    return archive != NULL && archive->process.ring_count > 0 ? &archive->process.rings[0]->identity : NULL;
}

bool source_same_process(const struct source *a, const struct source *b) {
    const struct ring_identity *one = source_identity(a), *other = source_identity(b);
    return one != NULL && other != NULL && one->pid == other->pid && one->process_start_ns == other->process_start_ns &&
           strcmp(one->host, other->host) == 0;
}

size_t parts_find_twin(const struct process *process, const struct ring *ring) {
    size_t i = 0;
    while (i < process->ring_count && (process->rings[i]->identity.device != ring->identity.device ||
                                       process->rings[i]->identity.ring_start_ns != ring->identity.ring_start_ns))
        i++;
    return i;
}

bool source_reads_archive(const struct source *source, const char *path) {
    return source->archive != NULL && series_path_has_key(path, source->archive->key);
}

static void join_files(struct source *source, struct source *other) {
    if (source->files == NULL || other->files->folder_fd >= 0) {
        close_files(source->files);
        source->files = other->files;
        source->files_named = true;
        other->files = NULL;
        return;
    }
    struct process *files = source->files;
    if (files->folder_fd >= 0 || parts_find_twin(files, other->files->rings[0]) < files->ring_count)
        return;
    struct ring *ring = other->files->rings[0];
    other->files->ring_count = 0;
    files->damaged |= other->files->damaged;
    if (!process_add(files, ring)) {
        source->out_of_memory = true;
    } else if (ring->identity.device < 0) {
        files->rings[files->ring_count - 1] = files->rings[0];
        files->rings[0] = ring;
    }
}

bool source_join(struct source *source, struct source *other) {
    bool whole = true;
    if (other->files != NULL)
        join_files(source, other);
    if (other->archive != NULL && source->archive != NULL) {
        whole = series_same_key(source->archive->key, other->archive->key);
    } else if (other->archive != NULL) {
        source->archive = other->archive;
        other->archive = NULL;
    }
    source_close(other);
    return whole;
}

static void named_archive(const struct process *files, char path[PATH_MAX]) {
    const struct ring_state *state = &files->rings[0]->header->state;
    (void)snprintf(path, PATH_MAX, "%.*s", (int)sizeof state->archive, state->archive);
}

void source_complete(struct source *source, const char *folder) {
    const struct ring_identity *identity = source_identity(source);
    char path[PATH_MAX];
    if (source->archive == NULL && source->files->folder_fd >= 0)
        named_archive(source->files, path);
    else if (source->files == NULL && identity != NULL)
        (void)snprintf(path, sizeof path, "%s/%" PRId32 "-%" PRId64, folder, identity->pid, identity->process_start_ns);
    else
        return;

    struct problem ignored;
    struct source *other = path[0] != '\0' ? source_open(path, &ignored) : NULL;
    bool fits =
        other != NULL && source_same_process(source, other) && (other->files == NULL) != (source->files == NULL);
    if (fits && other->files != NULL) {
        /* Rings are joined only to the very file that they were being written to, and not to a copy of it. */
        named_archive(other->files, path);
        fits = source_reads_archive(source, path);
    }
    if (!fits) {
        source_close(other);
        return;
    }
    const bool files_named = source->files != NULL;
    source_join(source, other);
    source->files_named = files_named;
}
