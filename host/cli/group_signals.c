/* Tells a signal that was sent to the whole process group from one that was sent to this process alone. */
#include "cli/group_signals.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WITNESS_NAME "signal-witness"
#define GRACE_NS (100 * NS_PER_MS)
#define ANSWER_TIMEOUT_MS 5000

/* Asks the witness whether it got this signal, or gets it within `grace_ns`. The answer is one bool. */
struct question {
    siginfo_t info;
    int64_t grace_ns;
};

/* Takes one pending instance of a signal, waiting up to `timeout_ns` for it. */
static bool take_signal(int number, int64_t timeout_ns, siginfo_t *info) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    const struct timespec timeout = clock_timespec(timeout_ns);
    int taken;
    do {
        taken = sigtimedwait(&only, info, &timeout);
    } while (taken < 0 && errno == EINTR);
    return taken == number;
}

/* If the witness kept devlog's name and arguments, `pkill devlog` would reach it and look like a signal to the group.
 */
static void change_name(char **words) {
    char *end = NULL;
    for (; *words != NULL; ++words)
        end = strchr(*words, '\0');
    const size_t room = (size_t)(end - program_invocation_name);
    strncpy(program_invocation_name, WITNESS_NAME, room);
    prctl(PR_SET_NAME, WITNESS_NAME);
}

static _Noreturn void answer_questions(int socket) {
    siginfo_t own;
    for (struct question asked; recv(socket, &asked, sizeof asked, 0) == sizeof asked;) {
        /* A pending signal from another sender went to the witness alone, and is dropped here. */
        bool same = false;
        while (!same && take_signal(asked.info.si_signo, asked.grace_ns, &own))
            same = own.si_code == asked.info.si_code && own.si_pid == asked.info.si_pid;
        send(socket, &same, sizeof same, 0);
    }
    _exit(0);
}

struct witness witness_start(char **words) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){0};
    const pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(ends[0]);
        change_name(words);
        answer_questions(ends[1]);
    }
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    return (struct witness){pid > 0 ? pid : 0, ends[0]};
}

void witness_stop(struct witness *witness) {
    if (witness->pid == 0)
        return;
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    close(witness->socket);
    witness->pid = 0;
}

static bool ask(struct witness *witness, const siginfo_t *info, int64_t grace_ns) {
    const struct question question = {*info, grace_ns};
    bool same = false;
    if (send(witness->socket, &question, sizeof question, MSG_NOSIGNAL) != sizeof question ||
        poll(&(struct pollfd){.fd = witness->socket, .events = POLLIN}, 1, ANSWER_TIMEOUT_MS) != 1 ||
        recv(witness->socket, &same, sizeof same, 0) != sizeof same)
        witness_stop(witness);
    return same;
}

bool witness_got(struct witness *witness, const siginfo_t *info) {
    if (witness->pid == 0)
        return false;
    /* A SIGSTOP to the group stops the witness too, and a SIGCONT to this process alone leaves it stopped. */
    siginfo_t change = {0};
    if (waitid(P_PID, (id_t)witness->pid, &change, WSTOPPED | WNOHANG) == 0 && change.si_pid != 0)
        kill(witness->pid, SIGCONT);

    const bool same = ask(witness, info, GRACE_NS);

    /* timeout(1) signals its child and then the group. The witness's one copy then answers for both of this process's,
     * as the kernel would have merged them for the command. If the second had a copy of its own, that is taken too.
     * Real-time signals are never merged. */
    if (same && info->si_signo < SIGRTMIN && take_signal(info->si_signo, 0, &change))
        (void)ask(witness, &change, 0);
    return same;
}
