/* Stores in a child's host ring how that child ended, which only its parent can know. */
#include "process/children.h"

#include "process/proc_stat.h"
#include "process/process.h"
#include "process/ring_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_GENERATIONS 64U

/* A signal that is about to be sent, or that has killed a child. */
struct event {
    pid_t target; /* A pid, or else minus the number of a process group. */
    int signal;
    void (*note)(int ring_fd, pid_t pid, const struct ring_state *state, int signal);
};

static bool is_descendant(pid_t pid) {
    struct proc_stat stat;
    for (unsigned i = 0; i < MAX_GENERATIONS && pid > 1 && proc_stat_read(pid, &stat); ++i, pid = stat.parent)
        if (stat.parent == getpid())
            return true;
    return false;
}

static void note_kill(int ring_fd, pid_t pid, const struct ring_state *state, int signal) {
    struct proc_stat stat;
    if (!ring_file_alive(ring_fd) || !is_descendant(pid) || !proc_stat_read(pid, &stat))
        return;
    ring_dir_store_word(ring_fd, offsetof(struct ring_state, parent_signals), state->parent_signals | 1U << signal);
    /* The sender may never wait for the process, so a signal that is certain to kill it is stored now. */
    if ((stat.diverted >> signal & 1U) == 0 && state->signal == 0)
        ring_dir_store_word(ring_fd, offsetof(struct ring_state, signal), (uint32_t)signal);
}

static void note_death(int ring_fd, pid_t pid, const struct ring_state *state, int signal) {
    (void)pid;
    (void)state;
    ring_dir_store_word(ring_fd, offsetof(struct ring_state, signal), (uint32_t)signal);
}

static void note_in_process(const struct children *children, int folder_fd, const char *name,
                            const struct event *event) {
    const pid_t pid = (pid_t)strtol(name, NULL, 10);
    if (pid <= 0 || (event->target > 0 ? pid != event->target : -getpgid(pid) != event->target))
        return;
    const int fd = ring_dir_open_host_ring(folder_fd, name, O_RDWR);
    if (fd < 0)
        return;
    /* A pid can have several folders. Those of programs that exited, called exec or moved their rings are left alone.
     */
    struct ring_identity identity;
    struct ring_state state;
    if (ring_dir_read_head(fd, &identity, &state) && strcmp(identity.run, children->run) == 0 && state.exited == 0 &&
        state.replaced == 0 && state.detached == 0)
        event->note(fd, pid, &state, event->signal);
    close(fd);
}

/* This reads the folder with getdents64, since opendir allocates. */
static void note_in_folder(const struct children *children, const struct event *event) {
    const int fd = open(children->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return;
    _Alignas(struct dirent64) char items[512];
    for (ssize_t size; (size = getdents64(fd, items, sizeof items)) > 0;)
        for (ssize_t at = 0; at < size;) {
            unsigned short length;
            memcpy(&length, items + at + offsetof(struct dirent64, d_reclen), sizeof length);
            note_in_process(children, fd, items + at + offsetof(struct dirent64, d_name), event);
            at += length;
        }
    close(fd);
}

void children_note_kill(const struct children *children, pid_t target, int signal) {
    if (signal == SIGTERM || signal == SIGKILL || signal == SIGINT || signal == SIGHUP)
        note_in_folder(children, &(struct event){target != 0 ? target : -getpgrp(), signal, note_kill});
}

void children_note_death(const struct children *children, pid_t child, int signal) {
    note_in_folder(children, &(struct event){child, signal, note_death});
}
