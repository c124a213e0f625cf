/* Finds the processes whose kernels stand still, and has them inspect themselves. */
#include "cli/hangs.h"

#include "base/clock.h"
#include "cli/say.h"
#include "process/lineage.h"
#include "process/proc_stat.h"
#include "process/process.h"
#include "ring/activity.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* The driver takes seconds to stop a full GPU, and longer if it is shared. */
#define START_TIMEOUT_NS (60 * NS_PER_S)
#define DUMP_TIMEOUT_NS (120 * NS_PER_S)

static bool is_live_gpu(const struct ring *ring) {
    const struct ring_state *state = &ring->header->state;
    return ring->identity.device >= 0 && state->error == 0 && state->ending != RING_CONTEXT_GONE &&
           state->inspection_stage == RING_NOT_INSPECTED;
}

bool hangs_may_be_busy(struct process *process) {
    for (size_t i = 0; process->alive && i < process->ring_count; ++i) {
        if (is_live_gpu(process->rings[i]) && activity_may_be_in_flight(process->rings[i]))
            return true;
    }
    return false;
}

bool hangs_request(struct process *process, struct problem *problem) {
    const int pid = process->rings[0]->identity.pid;
    const int trigger = openat(process->folder_fd, PROCESS_TRIGGER, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (trigger < 0)
        return problem_set(problem,
                           "pid %d can't be inspected, since inspection is off there; "
                           "start it under `devlog run`, or with DEVLOG_INSPECT=on",
                           pid);
    const int ring = ring_dir_open_host_ring(process->folder_fd, ".", O_RDWR);
    const bool asked = ring >= 0 && ring_dir_store_word(ring, offsetof(struct ring_state, inspection_asked), 1) &&
                       write(trigger, "1", 1) == 1;
    const int error = errno;
    if (ring >= 0)
        close(ring);
    close(trigger);
    return asked || problem_set(problem, "can't ask pid %d for an inspection: %s", pid, strerror(error));
}

bool hangs_await(struct process *process, struct problem *problem) {
    bool begun = false;
    for (const int64_t start_ns = clock_steady_ns();; clock_sleep_ns(10 * NS_PER_MS)) {
        process_refresh(process, RING_HEADER);
        bool under_way = false;
        for (size_t i = 0; i < process->ring_count; ++i) {
            const uint32_t stage = process->rings[i]->header->state.inspection_stage;
            under_way |= stage == RING_INSPECTING_HANG || stage == RING_INSPECTING_FAULT;
            begun |= stage == RING_INSPECTING_HANG || stage == RING_INSPECTED_HANG;
        }
        if (!process->alive || (begun && !under_way) ||
            clock_steady_ns() - start_ns > (under_way ? DUMP_TIMEOUT_NS : START_TIMEOUT_NS))
            break;
    }
    process_refresh(process, RING_EVERYTHING);
    return begun ||
           problem_set(problem, "the driver began no core dump in pid %d; the process may be stopped, or ending",
                       process->rings[0]->identity.pid);
}

struct stillness {
    uint64_t digest;
    int64_t since_ns; /* What `watched_ns` was when it last moved, or 0 if it is idle. */
    bool asked;
};

int64_t hangs_period_ns(const struct hang_watch *watch) {
    const int64_t ns = watch->timeout_ns / 10;
    return ns < 20 * NS_PER_MS ? 20 * NS_PER_MS : ns > NS_PER_S ? NS_PER_S : ns;
}

static bool is_ours(struct source *source, const struct job *job) {
    return source_process(source)->alive && strcmp(source_identity(source)->run, job->run) == 0;
}

/* A process in another pid namespace has a pid that means some other process here. */
static bool has_its_pid_here(const struct ring_identity *identity) {
    return identity->incarnation != 0 && lineage_incarnation_of(identity->pid) == identity->incarnation;
}

/* A stopped process can't note that its last launch has ended. */
static bool is_stopped(const struct ring_identity *identity) {
    struct proc_stat stat;
    return proc_stat_read(identity->pid, &stat) && stat.is_stopped && has_its_pid_here(identity);
}

static bool has_stood_still(struct process *process, struct stillness *still, const struct hang_watch *watch) {
    uint64_t digest = 0;
    bool busy = false;
    for (size_t i = 0; i < process->ring_count; ++i) {
        if (is_live_gpu(process->rings[i]) && activity_in_flight(process->rings[i])) {
            busy = true;
            digest += activity_digest(process->rings[i]);
        }
    }
    busy = busy && !is_stopped(&process->rings[0]->identity);
    const int64_t now_ns = watch->watched_ns;
    if (!busy || digest != still->digest || still->since_ns == 0)
        *still = (struct stillness){digest, busy ? now_ns : 0, false};
    return busy && now_ns - still->since_ns >= watch->timeout_ns;
}

/* All are asked before any is waited for, since one that ends could let the others move on. */
static void inspect_and_kill(struct hang_watch *watch, const struct job *job) {
    struct stillness *still = ITEMS(struct stillness, watch->stillness);
    struct problem problem;
    for (size_t i = 0; i < watch->merge.count; ++i) {
        struct process *process = source_process(watch->merge.sources[i]);
        if (is_ours(watch->merge.sources[i], job) && hangs_may_be_busy(process))
            still[i].asked = hangs_request(process, &problem);
    }
    for (size_t i = 0; i < watch->merge.count; ++i) {
        if (still[i].asked && !hangs_await(source_process(watch->merge.sources[i]), &problem))
            say("%s", problem.text);
    }
    for (size_t i = 0; i < watch->merge.count; ++i) {
        process_refresh(source_process(watch->merge.sources[i]), RING_HEADER);
        if (is_ours(watch->merge.sources[i], job) && has_its_pid_here(source_identity(watch->merge.sources[i])))
            kill(source_identity(watch->merge.sources[i])->pid, SIGKILL);
    }
}

/* Forgets the processes that have ended, so that a long job of short ones takes no more memory as it goes. */
static void drop_dead(struct hang_watch *watch) {
    struct stillness *still = ITEMS(struct stillness, watch->stillness);
    size_t kept = 0;
    for (size_t i = 0; i < watch->merge.count; ++i) {
        if (!source_process(watch->merge.sources[i])->alive) {
            source_close(watch->merge.sources[i]);
            continue;
        }
        still[kept] = still[i];
        watch->merge.sources[kept++] = watch->merge.sources[i];
    }
    watch->merge.count = kept;
    watch->stillness.size = kept * sizeof *still;
}

bool hangs_look(struct hang_watch *watch, struct process_list *list, const struct job *job) {
    /* A look that comes very late means that the whole job was stopped, as by Ctrl-Z, and that time doesn't count. */
    const int64_t gap_ns = clock_steady_ns() - watch->looked_ns;
    const int64_t longest_ns = 3 * hangs_period_ns(watch);
    watch->looked_ns += gap_ns;
    watch->watched_ns += gap_ns < longest_ns ? gap_ns : longest_ns;
    process_list_refresh(list);
    process_list_add_job(list, job->name, &watch->merge);
    while (ITEM_COUNT(struct stillness, watch->stillness) < watch->merge.count && !watch->stillness.failed)
        buffer_add(&watch->stillness, &(struct stillness){0}, sizeof(struct stillness));
    int hung_pid = 0;
    for (size_t i = 0; !watch->stillness.failed && i < watch->merge.count; ++i) {
        struct source *source = watch->merge.sources[i];
        const bool ours = is_ours(source, job);
        process_refresh(source_process(source), ours ? RING_EVERYTHING : RING_HEADER);
        if (ours && has_stood_still(source_process(source), &ITEMS(struct stillness, watch->stillness)[i], watch))
            hung_pid = source_identity(source)->pid;
    }
    if (hung_pid != 0) {
        say("a launch of pid %d has shown no movement for %.3g s, so the command is being ended", hung_pid,
            (double)watch->timeout_ns / (double)NS_PER_S);
        inspect_and_kill(watch, job);
    } else if (!watch->stillness.failed) {
        drop_dead(watch);
    }
    return hung_pid != 0;
}

void hangs_close(struct hang_watch *watch) {
    merge_close(&watch->merge);
    buffer_free(&watch->stillness);
}
