/* devlog save: copies a process into an archive. */
#include "archive/format.h"
#include "archive/writer.h"
#include "cli/command.h"
#include "cli/say.h"
#include "cli/selection.h"
#include "reader/launch_stream.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct saving {
    struct archive_writer *writer;
    struct launch_stream launches;       /* It only counts the launches that the source lacks. */
    uint64_t changes[ARCHIVE_MAX_RINGS]; /* Each ring's `changes` when it was last saved, plus 1. */
    bool fine;
    struct problem problem;
};

static char draft_path[PATH_MAX];

static void remove_draft_and_die(int signal) {
    unlink(draft_path);
    (void)raise(signal);
}

/* An interrupted save must leave nothing behind. A signal that is being ignored stays so. */
static void remove_draft_on_signals(const struct archive_writer *writer) {
    static const int signals[] = {SIGHUP, SIGINT, SIGTERM};
    (void)snprintf(draft_path, sizeof draft_path, "%s", archive_path(writer));
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction old;
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(signals[i],
                      &(struct sigaction){.sa_handler = remove_draft_and_die, .sa_flags = (int)SA_RESETHAND}, NULL);
    }
}

static void save_tables(struct process *process, void *user) {
    struct saving *saving = user;
    launch_stream_collect(&saving->launches, process);
    for (size_t i = 0; saving->fine && i < process->ring_count; i++) {
        const struct ring *ring = process->rings[i];
        if (i >= ARCHIVE_MAX_RINGS || saving->changes[i] != ring->changes + 1)
            saving->fine = archive_save_tables(saving->writer, ring, RING_EVERYTHING, &saving->problem);
        if (i < ARCHIVE_MAX_RINGS)
            saving->changes[i] = ring->changes + 1;
    }
}

static void save_unknown(uint32_t kind, const struct buffer *payload, void *user) {
    struct saving *saving = user;
    saving->fine = saving->fine && archive_add_unknown(saving->writer, kind, payload, &saving->problem);
}

/* The source and a ring are never replaced, since either may be the only whole evidence. */
static bool may_replace(const char *path, struct source *source, struct problem *problem) {
    if (strcmp(path, "-") == 0)
        return problem_set(problem, "an archive can't go to standard output; name a file, such as crash.dlog");
    struct stat file, own;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return true;
    if (source_reads_archive(source, path) ||
        (stat(source_process(source)->path, &own) == 0 && own.st_dev == file.st_dev && own.st_ino == file.st_ino))
        return problem_set(problem, "%s is being read as part of the source; save to another file", path);
    char magic[sizeof RING_MAGIC] = "";
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const bool is_ring = fd >= 0 && read(fd, magic, sizeof magic - 1) > 0 && strcmp(magic, RING_MAGIC) == 0;
    if (fd >= 0)
        close(fd);
    return !is_ring || problem_set(problem, "%s is a ring; save to another file", path);
}

static void copy_all(struct saving *saving, struct source *source) {
    /* This first save introduces the rings in their order, with the host's first. */
    save_tables(source_process(source), saving);
    source_watch_tables(source, save_tables, saving);
    source_watch_unknown(source, save_unknown, saving);
    for (const struct entry *entry; saving->fine && (entry = source_peek(source)) != NULL; source_advance(source))
        saving->fine = saving->fine && archive_add(saving->writer, entry, 1, &saving->problem);
    launch_stream_finish(&saving->launches);
}

static int copy(struct source *source, const char *path) {
    struct saving saving = {0};
    if (!may_replace(path, source, &saving.problem))
        return say_problem(&saving.problem);
    struct pool *pool = pool_create();
    saving.writer = archive_create_draft(path, pool, &saving.problem);
    saving.fine = saving.writer != NULL;
    if (saving.fine) {
        remove_draft_on_signals(saving.writer);
        copy_all(&saving, source);
        saving.fine = archive_close(saving.writer, !source_process(source)->alive, &saving.problem);
    }
    pool_destroy(pool);
    if (saving.fine && launch_stream_missing(&saving.launches, &saving.problem))
        say("%s", saving.problem.text);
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
