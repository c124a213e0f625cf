/* devlog set: changes the level or the filter of a live process. */
#include "base/clock.h"
#include "base/escape.h"
#include "base/statement_filter.h"
#include "cli/command.h"
#include "cli/say.h"
#include "cli/selection.h"
#include "process/process.h"
#include "ring/mailbox.h"
#include "ring/sections.h"

#include <devlog/detail/filter_layout.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define ANSWER_TIMEOUT_NS (2 * NS_PER_S)
#define TURN_TIMEOUT_NS (10 * NS_PER_S)
#define POLL_NS (250 * NS_PER_US)
#define TICK_NS (INT64_C(1) << DEVLOG_TICK_SHIFT)
#define ANOTHER_USERS "belongs to another user, and only that user can change it"
#define HAS_ENDED "has ended, so there is nothing to change"

/* A process's mailbox. It is read and written as a file, so that cutting the ring raises no SIGBUS. */
struct mailbox_file {
    int fd;
    off_t offset;
};

#define AT(file, member) ((file)->offset + (off_t)offsetof(struct ring_mailbox, member))

static bool open_mailbox(const struct process *process, struct mailbox_file *file, struct problem *problem) {
    const struct ring *ring = process->rings[0];
    struct stat status;
    if (process->folder_fd < 0 || ring->identity.device >= 0)
        return problem_set(problem, "can be changed only by its pid or its folder, and not through one file");
    if (fstat(ring->fd, &status) != 0 || status.st_uid != geteuid())
        return problem_set(problem, ANOTHER_USERS);
    if (!process->alive)
        return problem_set(problem, HAS_ENDED);
    size_t bytes;
    const char *section = ring_section(ring, RING_SECTION_MAILBOX, &bytes);
    if (bytes < sizeof(struct ring_mailbox))
        return problem_set(problem, "runs an older devlog library, which takes no changes; restart it with this one");
    file->offset = section - (const char *)ring->header;
    file->fd = openat(process->folder_fd, PROCESS_HOST_RING, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file->fd < 0)
        return problem_set(problem, "can't be reached: %s/" PROCESS_HOST_RING ": %s", process->path, strerror(errno));
    /* The mailbox holds one request, so commands take turns. */
    for (const int64_t start_ns = clock_steady_ns(); flock(file->fd, LOCK_EX | LOCK_NB) != 0;) {
        if (errno != EWOULDBLOCK || clock_steady_ns() - start_ns > TURN_TIMEOUT_NS)
            return problem_set(problem, "is unchanged, because %s",
                               errno == EWOULDBLOCK ? "another `devlog set` holds its mailbox" : strerror(errno));
        clock_sleep_ns(POLL_NS);
    }
    return true;
}

/* A mailbox that can't be read seems to have no listener. */
static struct ring_mailbox read_mailbox(const struct mailbox_file *file) {
    struct ring_mailbox mailbox;
    return pread(file->fd, &mailbox, sizeof mailbox, file->offset) == sizeof mailbox ? mailbox
                                                                                     : (struct ring_mailbox){0};
}

static bool ring_bell(const struct mailbox_file *file, uint32_t bell) {
    const size_t bytes = (size_t)file->offset + sizeof(struct ring_mailbox);
    char *mapped = pwrite(file->fd, &bell, sizeof bell, AT(file, bell)) == sizeof bell
                       ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0)
                       : MAP_FAILED;
    if (mapped == MAP_FAILED)
        return false;
    mailbox_wake((const uint32_t *)(void *)(mapped + AT(file, bell)));
    munmap(mapped, bytes);
    return true;
}

/* Takes back a request that has had no answer, so that it isn't carried out long after the command has failed. */
static bool withdraw(const struct mailbox_file *file, uint32_t number, const char *why, struct problem *problem) {
    const bool cleared = pwrite(file->fd, &(uint64_t){0}, sizeof(uint64_t), AT(file, request.check)) > 0;
    __sync_synchronize();
    if (!ring_file_alive(file->fd))
        return problem_set(problem, HAS_ENDED);
    if (cleared && read_mailbox(file).taken != number)
        return problem_set(problem, "is unchanged, because %s", why);
    return problem_set(problem,
                       "took the request, but hasn't said that it is done; it may be stuck in the CUDA driver. "
                       "`devlog set` with no KEY=VALUE shows its settings");
}

static bool exchange(const struct mailbox_file *file, const char *text, struct mailbox_letter *answer,
                     struct problem *problem) {
    struct ring_mailbox seen = read_mailbox(file);
    struct mailbox_letter request = {.number = seen.request.number};
    do
        ++request.number;
    while (request.number == 0 || request.number == seen.taken || request.number == seen.answer.number);
    (void)snprintf(request.text, sizeof request.text, "%s", text);
    mailbox_seal(&request);
    if (seen.listening != 0 && (pwrite(file->fd, &request, sizeof request, AT(file, request)) != sizeof request ||
                                !ring_bell(file, seen.bell + 1)))
        return withdraw(file, request.number, strerror(errno), problem);
    for (const int64_t start_ns = clock_steady_ns();; clock_sleep_ns(POLL_NS)) {
        /* An answer may be the last thing that the process does, so the mailbox is read after these are checked. */
        const bool is_hopeless = seen.listening == 0 || !ring_file_alive(file->fd);
        const bool is_late = clock_steady_ns() - start_ns > ANSWER_TIMEOUT_NS;
        seen = read_mailbox(file);
        *answer = seen.answer;
        if (answer->number == request.number && mailbox_is_whole(answer))
            return answer->outcome != MAILBOX_REFUSED || problem_set(problem, "is unchanged: %s", answer->remark);
        if (is_hopeless || is_late)
            return withdraw(file, request.number,
                            is_hopeless
                                ? "it has stopped logging"
                                : "it didn't answer in 2 s; it may be suspended, or starting or stopping devlog",
                            problem);
    }
}

/* Raises `settle_ns` to how much longer that process's running kernels may need to see the change. */
static bool set_one(struct source *source, const char *text, struct buffer *out, int64_t *settle_ns) {
    const struct process *process = source_process(source);
    const struct process_name name = process_name(source_identity(source));
    struct mailbox_file file = {.fd = -1};
    struct mailbox_letter answer = {0};
    struct problem problem;
    const bool done = open_mailbox(process, &file, &problem) && exchange(&file, text, &answer, &problem);
    if (file.fd >= 0)
        close(file.fd);
    if (!done) {
        say("%s %s", name.text, problem.text);
        return false;
    }
    if (answer.remark[0] != '\0')
        say("%s: %s", name.text, answer.remark);
    buffer_printf(out, "%s: ", name.text);
    escape_add_text(out, answer.text, strlen(answer.text));
    buffer_add_char(out, '\n');
    const int64_t needed_ns = process->ring_count == 1 ? 0 : answer.outcome == MAILBOX_POSTED ? 2 * TICK_NS : TICK_NS;
    *settle_ns = needed_ns > *settle_ns ? needed_ns : *settle_ns;
    return true;
}

static int set_all(struct merge *merge, const char *text) {
    bool any_alive = false;
    for (size_t i = 0; i < merge->count; ++i)
        any_alive |= source_process(merge->sources[i])->alive;
    struct buffer out = {0};
    int64_t settle_ns = 0;
    bool fine = true;
    /* Some processes of a job may have ended, and that is no failure while others run. */
    for (size_t i = 0; i < merge->count; ++i) {
        if (source_process(merge->sources[i])->alive || !any_alive)
            fine &= set_one(merge->sources[i], text, &out, &settle_ns);
    }
    clock_sleep_ns(settle_ns);
    const int status = output_and_free(&out);
    return fine ? status : STATUS_FAILED;
}

static bool is_number(const char *word) {
    return word[0] != '\0' && word[strspn(word, "0123456789")] == '\0';
}

/* Another user's rings are in another folder, so without this that pid would only seem to have none. A process that has
 * forbidden core dumps seems to be root's, so this is asked only of a pid that has no rings here. */
static bool is_another_users(const char *pid) {
    struct process_list list;
    struct problem ignored;
    process_list_open(&list, false, &ignored);
    bool has_rings = false;
    for (size_t i = 0; i < list.count; ++i)
        has_rings |= list.items[i].pid == strtol(pid, NULL, 10) && list.items[i].alive;
    process_list_close(&list);
    char path[64];
    struct stat status;
    (void)snprintf(path, sizeof path, "/proc/%s", pid);
    return !has_rings && stat(path, &status) == 0 && status.st_uid != geteuid();
}

static int set_named(char *const *names, size_t count, const char *text) {
    struct setting_change change;
    struct problem problem = {"the settings are too long"};
    if (strlen(text) >= sizeof(((struct mailbox_letter *)NULL)->text) ||
        !setting_change_parse(text, &change, &problem)) {
        say("%s. Nothing was changed", problem.text);
        return STATUS_USAGE;
    }
    for (size_t i = 0; i < count; ++i) {
        if (is_number(names[i]) && is_another_users(names[i])) {
            say("pid %s " ANOTHER_USERS, names[i]);
            return STATUS_FAILED;
        }
    }
    struct selection selection;
    const int status =
        selection_open(&selection, names, count, SELECT_RINGS) ? set_all(&selection.merge, text) : STATUS_FAILED;
    selection_close(&selection);
    return status;
}

/* The next word tells a folder from a key with a dot, as in `block.y = 3`. */
static bool names_a_process(const struct options *options, size_t index) {
    const char *word = options->operands[index];
    const bool is_key = index + 1 < options->operand_count && options->operands[index + 1][0] == '=';
    return is_number(word) || (!is_key && strchr(word, '=') == NULL && strpbrk(word, "/.-") != NULL);
}

/* Whether a number stands alone after a whole setting. It would become part of a name, and the newest process would be
 * changed in the place of that one. */
static bool is_late_pid(const char *before, const char *word) {
    return is_number(word) && before[0] != '\0' && strchr("=-.,:<( ", before[strlen(before) - 1]) == NULL;
}

/* The settings are joined again, since the shell splits `level = debug` and `lane=0, warp=1` into words. */
static int set(const struct options *options) {
    size_t count = 0;
    while (count < options->operand_count && names_a_process(options, count))
        ++count;
    bool has_setting = false;
    for (size_t i = count + 1; i < options->operand_count; ++i) {
        has_setting |= strchr(options->operands[i - 1], '=') != NULL;
        if (has_setting && is_late_pid(options->operands[i - 1], options->operands[i])) {
            say("%s follows a whole setting, but a pid goes before the settings. Nothing was changed",
                options->operands[i]);
            return STATUS_USAGE;
        }
    }
    struct buffer text = {0};
    for (size_t i = count; i < options->operand_count; ++i)
        buffer_printf(&text, "%s%s", i > count ? " " : "", options->operands[i]);
    const int status = set_named(options->operands, count, buffer_text(&text));
    buffer_free(&text);
    return status;
}

const struct command command_set = {
    .name = "set",
    .operands = "[PID...] [KEY=VALUE...]",
    .most_operands = ANY_NUMBER,
    .summary = "change the level or the filter of a live process",
    .description = "Changes what a process of yours records, in running kernels too, and prints its\n"
                   "settings. With no PID it takes the newest process, or all the processes of the\n"
                   "newest `devlog run`. A bad value changes nothing.\n\n"
                   "  level=LEVEL     debug, info, warn, error or off\n"
                   "  filter=FILTER   all, or any of these, joined by commas:\n"
                   "                  block=3  thread=0-31  warp=4-7  lane=0\n"
                   "                  file=attn.cu:40-90  kernel=*gemm*  launch=100-110\n",
    .examples = "  devlog set 4121 level=debug filter=file=attn.cu\n"
                "  devlog set 4121 filter='kernel=*gemm*,launch=100,lane=0'\n"
                "  devlog set 4121 level=info filter=all\n",
    .run = set,
};
