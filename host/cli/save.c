/* devlog save: copies a process into an archive. */
#include "archive/writer.h"
#include "cli/command.h"
#include "cli/say.h"
#include "cli/selection.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct saving {
    struct archive_writer *writer;
    bool fine;
    struct problem problem;
};

static void save_tables(struct process *process, void *user) {
    struct saving *saving = user;
    for (size_t i = 0; saving->fine && i < process->ring_count; i++)
        saving->fine = archive_save_tables(saving->writer, process->rings[i], RING_EVERYTHING, &saving->problem);
}

/* The source is read while the file is written, and a ring is never replaced, as it may be the only evidence. */
static bool may_replace(const char *path, struct source *source, struct problem *problem) {
    if (strcmp(path, "-") == 0)
        return problem_set(problem, "an archive can't go to standard output; name a file, such as crash.dlog");
    struct stat file, own;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return true;
    if (stat(source_process(source)->path, &own) == 0 && own.st_dev == file.st_dev && own.st_ino == file.st_ino)
        return problem_set(problem, "%s is being read as part of the source; save to another file", path);
    char magic[sizeof RING_MAGIC] = "";
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const bool is_ring = fd >= 0 && read(fd, magic, sizeof magic - 1) > 0 && strcmp(magic, RING_MAGIC) == 0;
    if (fd >= 0)
        close(fd);
    return !is_ring || problem_set(problem, "%s is a ring; save to another file", path);
}

static int copy(struct source *source, const char *path) {
    struct saving saving = {.fine = true};
    if (!may_replace(path, source, &saving.problem))
        return say_problem(&saving.problem);
    struct pool *pool = pool_create();
    saving.writer = archive_create(path, pool, &saving.problem);
    saving.fine = saving.writer != NULL;
    if (saving.fine) {
        /* This introduces the rings in their order, with the host's first. */
        save_tables(source_process(source), &saving);
        source_watch_tables(source, save_tables, &saving);
        for (const struct entry *entry; saving.fine && (entry = source_peek(source)) != NULL; source_advance(source))
            saving.fine = saving.fine && archive_add(saving.writer, entry, 1, &saving.problem);
        struct problem later;
        saving.fine &=
            archive_close(saving.writer, !source_process(source)->alive, saving.fine ? &saving.problem : &later);
    }
    pool_destroy(pool);
    return saving.fine ? STATUS_FINE : say_problem(&saving.problem);
}

static int save(const struct options *options) {
    const size_t source_count = options->operand_count - 1;
    struct selection selection;
    int status = STATUS_FAILED;
    if (selection_open(&selection, options->operands, source_count, SELECT_STORED)) {
        if (selection.merge.count > 1)
            say("an archive holds one process, and that is %zu; save each by its pid, which `devlog ls` shows",
                selection.merge.count);
        else if (source_identity(selection.merge.sources[0]) == NULL)
            say("%s is cut before its first ring, so there is nothing to save", options->operands[0]);
        else
            status = selection_status(&selection, copy(selection.merge.sources[0], options->operands[source_count]));
    }
    selection_close(&selection);
    return status;
}

const struct command command_save = {
    .name = "save",
    .operands = "SOURCE FILE",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "copy a process into an archive",
    .description = "Writes all that is stored of one process, live or dead, to the archive FILE,\n"
                   "which outlasts the machine. SOURCE is a pid or a path.\n",
    .examples = "  devlog save 4121 crash.dlog\n",
    .run = save,
};
