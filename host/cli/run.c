/* devlog run: runs a command with the library preloaded, and stands in for it towards the caller. */
#include "base/clock.h"
#include "base/environment.h"
#include "base/parse.h"
#include "cli/command.h"
#include "cli/group_signals.h"
#include "cli/hangs.h"
#include "cli/locate.h"
#include "cli/run_exit.h"
#include "cli/say.h"
#include "process/presence.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define STDERR_TIMEOUT_MS 5000

#define KILL_TIMEOUT_NS (2 * NS_PER_S)

enum { STATUS_TIMED_OUT = 124, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNAL_BASE = 128 };

/* Sets a variable to two parts of a list, joined by a colon. Either part may be NULL or empty. */
static void set_list(const char *name, const char *first, const char *last) {
    struct buffer list = {0};
    buffer_add_text(&list, first != NULL ? first : "");
    if (last != NULL && last[0] != '\0')
        buffer_printf(&list, "%s%s", list.size > 0 ? ":" : "", last);
    setenv(name, buffer_text(&list), 1);
    buffer_free(&list);
}

static bool prepare_environment(const struct job *job, struct problem *problem) {
    char path[PATH_MAX + sizeof "/" PRELOAD_FOLDER "/" PRELOAD_FILE_NAME];
    if (!locate_library(PRELOAD_FOLDER "/" PRELOAD_FILE_NAME, path, problem))
        return false;
    memcpy(strchr(path, '\0'), "/" PRELOAD_FOLDER, sizeof "/" PRELOAD_FOLDER);
    if (strchr(path, ':') != NULL)
        return problem_set(problem, "can't preload from %s, as the loader splits paths at a colon; move devlog", path);
    if (strchr(path, ' ') != NULL) {
        /* The loader splits LD_PRELOAD at spaces too, so the library is found through the search path instead. */
        set_list("LD_LIBRARY_PATH", getenv("LD_LIBRARY_PATH"), path);
        memcpy(path, PRELOAD_FILE_NAME, sizeof PRELOAD_FILE_NAME);
    } else {
        memcpy(strchr(path, '\0'), "/" PRELOAD_FILE_NAME, sizeof "/" PRELOAD_FILE_NAME);
    }
    const char *preloaded = getenv("LD_PRELOAD");
    if (preloaded == NULL || strstr(preloaded, path) == NULL)
        set_list("LD_PRELOAD", preloaded, path);
    /* AddressSanitizer refuses to start behind a preloaded library, in case that replaces malloc, which devlog's does
     * not. The user's own options come later, and so take precedence. */
    set_list("ASAN_OPTIONS", "verify_asan_link_order=0", getenv("ASAN_OPTIONS"));
    setenv(RUN_VARIABLE, job->run, 1);
    setenv(JOB_VARIABLE, job->name, 1);
    return true;
}

/* The signal settings that this process began with, which the command must begin with too. */
struct inherited {
    sigset_t mask;
    struct sigaction child_action;
};

static _Noreturn void become_command(char **words, pid_t parent, int gate, const struct inherited *inherited) {
    /* `devlog run` can't catch SIGKILL to pass it on, so the kernel is asked to kill the command when its parent dies.
     */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        (void)raise(SIGKILL);
    /* The command starts only once the witness exists, so that no signal to the group can reach it unwitnessed. */
    eventfd_read(gate, &(eventfd_t){0});
    sigaction(SIGCHLD, &inherited->child_action, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
    execvp(words[0], words);
    const int error = errno;
    const bool is_here = error == ENOENT && strchr(words[0], '/') == NULL && access(words[0], X_OK) == 0;
    say("can't run %s: %s%s", words[0], strerror(error),
        is_here ? "; to run the one in this folder, put ./ first" : "");
    _exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

/* Passes a signal on to the command, unless it was sent to a process group that the command is in too.
 *
 * `stop_passed` says that a stop signal was passed on since the last SIGCONT. That stop may have arrived after the
 * group's own SIGCONT, so the next SIGCONT is passed on in any case. */
static void pass_on(const siginfo_t *info, pid_t child, struct witness *witness, bool *stop_passed) {
    const int number = info->si_signo;
    if (witness_got(witness, info) && getpgid(child) == getpgrp() && !(number == SIGCONT && *stop_passed))
        return;
    if (number == SIGCONT || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
        *stop_passed = number != SIGCONT;
    if (info->si_code == SI_QUEUE)
        sigqueue(child, number, info->si_value);
    else
        kill(child, number);
}

/* Lets a signal have its default effect on this process. */
static void raise_unblocked(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

/* What --timeout needs while the command runs. */
struct timeout {
    struct hang_watch watch;
    struct process_list *list;
    const struct job *job;
    int64_t next_ns; /* When to look again, or to kill a command that has ignored SIGTERM. */
    bool expired;
};

static void check_timeout(struct timeout *timeout, pid_t child) {
    if (timeout->expired)
        kill(child, SIGKILL);
    else if ((timeout->expired = hangs_look(&timeout->watch, timeout->list, timeout->job)))
        kill(child, SIGTERM);
    timeout->next_ns = clock_steady_ns() + (timeout->expired ? KILL_TIMEOUT_NS : hangs_period_ns(&timeout->watch));
}

static int await_signal(const sigset_t *signals, siginfo_t *info, struct timeout *timeout, pid_t child) {
    if (timeout->watch.timeout_ns == 0)
        return sigwaitinfo(signals, info);
    if (clock_steady_ns() >= timeout->next_ns)
        check_timeout(timeout, child);
    const int64_t left_ns = timeout->next_ns - clock_steady_ns();
    const struct timespec left = clock_timespec(left_ns > 0 ? left_ns : 0);
    return sigtimedwait(signals, info, &left);
}

/* Passes on signals until the command ends, and returns its wait status. */
static int attend(pid_t child, const sigset_t *signals, struct witness *witness, struct timeout *timeout) {
    for (bool stop_passed = false;;) {
        siginfo_t info;
        const int number = await_signal(signals, &info, timeout, child);
        int status = 0;
        if (number == SIGCHLD && waitpid(child, &status, WNOHANG | WUNTRACED) == child) {
            if (!WIFSTOPPED(status))
                return status;
            /* A shell must see its job stop. A debugger's or a user's SIGSTOP is meant for the command alone. */
            if (WSTOPSIG(status) != SIGSTOP)
                raise_unblocked(WSTOPSIG(status));
        } else if (number > 0 && number != SIGCHLD) {
            pass_on(&info, child, witness, &stop_passed);
        }
    }
}

/* Ends this process as the command ended: it returns the same exit status, or dies of the same signal. */
static int end_like(int status) {
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    /* A core of this process would only replace the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    raise_unblocked(WTERMSIG(status));
    return STATUS_SIGNAL_BASE + WTERMSIG(status);
}

/* A strict process changes its own status. This covers one that left by _exit, or whose parent ignored its status. */
static bool is_strict(void) {
    const char *text = getenv("DEVLOG_STRICT");
    struct problem said_by_library;
    bool strict = false;
    return text != NULL && parse_switch(text, &strict, &said_by_library) && strict;
}

static int supervise(char **words, struct process_list *list, const struct job *job, int64_t timeout_ns) {
    struct inherited inherited;
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, &inherited.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.child_action);
    const int gate = eventfd(0, EFD_CLOEXEC);
    const pid_t parent = getpid(), child = fork();
    if (child == 0)
        become_command(words, parent, gate, &inherited);
    if (child < 0) {
        say("can't run %s: %s", words[0], strerror(errno));
        return STATUS_CANNOT_RUN;
    }
    /* This process drops its copies of stdin and stdout, so that a pipe's other end sees it when the command closes it.
     */
    for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
        if (fd != list->fd && fd != gate)
            close(fd);
    struct witness witness = witness_start(words);
    eventfd_write(gate, 1);
    close(gate);
    struct timeout timeout = {.watch.timeout_ns = timeout_ns, .list = list, .job = job};
    const int status = attend(child, &signals, &witness, &timeout);
    hangs_close(&timeout.watch);
    witness_stop(&witness);

    /* Signals stay blocked, so that a launcher that is ending the job doesn't cut the report short. */
    write_set_timeout(STDERR_TIMEOUT_MS);
    if (list->fd >= 0 && run_exit_report(list, job, child, status) && status == 0 && is_strict())
        return STATUS_FAILED;
    return timeout.expired ? STATUS_TIMED_OUT : end_like(status);
}

static int run(const struct options *options) {
    const struct job job = job_identify();
    struct problem problem;
    if (!prepare_environment(&job, &problem))
        return say_problem(&problem);
    if (options_have(options, OPTION_LIGHT))
        setenv("DEVLOG_JOURNAL", "light", 1);
    if (options_have(options, OPTION_NO_INSPECT))
        setenv("DEVLOG_INSPECT", "off", 1);
    if (options_have(options, OPTION_STRICT))
        setenv("DEVLOG_STRICT", "1", 1);
    /* If the folder is bad, the library says so once the command needs it. */
    struct process_list list;
    if (process_list_open(&list, true, &problem))
        presence_show(list.fd, PRESENCE_RUNNING, job.name, true);
    char folder[PATH_MAX];
    setenv(RUN_FOLDER_VARIABLE, list.fd >= 0 && realpath(list.path, folder) != NULL ? folder : "", 1);
    const int status = supervise(options->operands, &list, &job, options->timeout_ns);
    process_list_close(&list);
    return status;
}

const struct command command_run = {
    .name = "run",
    .operands = "[--] CMD [ARG...]",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .options_first = true,
    .options = OPTION_BIT(OPTION_LIGHT) | OPTION_BIT(OPTION_NO_INSPECT) | OPTION_BIT(OPTION_STRICT) |
               OPTION_BIT(OPTION_TIMEOUT),
    .summary = "run any CUDA program, and report if it fails",
    .description = "Runs a program and its children with logging on and every launch journalled. The\n"
                   "program needs no start call and no linking. If anything fails, one report over\n"
                   "all its processes goes to stderr, with the line and thread of a fault. It exits\n"
                   "as the program did, or with 124 after --timeout.\n",
    .examples = "  devlog run -- ./a.out\n"
                "  devlog run -- torchrun --nproc-per-node 8 train.py\n"
                "  devlog run --timeout 30s -- python train.py\n"
                "  mpirun -n 4 devlog run -- ./solver\n"
                "  DEVLOG_FILE=rank%r.dlog DEVLOG_STALL=30s devlog run -- python train.py\n",
    .run = run,
};
