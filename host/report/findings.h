/* What is known of a process, gathered once for the text, the JSON and the snapshot.
 *
 * Findings point into the rings and their histories, so they last until either is next changed. */
#ifndef DEVLOG_REPORT_FINDINGS_H
#define DEVLOG_REPORT_FINDINGS_H

#include "process/process.h"
#include "report/history.h"

#define FINDINGS_MAX_SUSPECTS 256U

struct found_failure {
    const struct site *site;
    uint64_t count;
    size_t record_count;
    struct held records[DEVLOG_KEPT_FAILURES]; /* Each shows one lane. */
};

struct found_launches {
    uint64_t launched;
    uint64_t finished;
    uint64_t queued;
    uint64_t untracked;
    size_t suspect_count;
    struct launch suspects[FINDINGS_MAX_SUSPECTS];
    size_t unlisted;            /* Suspects beyond those. */
    size_t cleared;             /* Other unfinished launches, which an assertion has ruled out. */
    bool begun;                 /* There is one suspect, and something shows that it ran. */
    struct launch previous;     /* The finished launch before the one suspect. Its number is 0 if there is none. */
    struct launch first_queued; /* Likewise. */
    uint64_t late;              /* The last launches, if they were refused since the context had failed. */
    struct launch first_late;
    size_t refusal_count;
    struct launch refusals[RING_REFUSALS];
};

/* Warps that are at one mark, with one message. */
struct warp_group {
    const struct site *site;
    bool inside;
    bool has_values; /* Otherwise the message is the mark's format. */
    size_t message;  /* Where it starts in `messages`. It is raw. */
    size_t length;
    size_t warps;
    size_t first_block; /* Where its blocks start in `blocks`. They are distinct, and in order. */
    size_t block_count;
    uint32_t indices; /* A bit for each warp's index in its block. */
    int64_t since_ns; /* When the last of them entered. */
    size_t rank;      /* Its place among the groups of its mark. */
};

struct block_index {
    uint32_t of[3];
};

struct found_warps {
    struct buffer groups; /* struct warp_group: inside before past, then by place, then the smallest first. */
    struct buffer blocks; /* struct block_index */
    struct buffer messages;
    bool maybe_earlier; /* Nothing ties them to the launch in question. */
    int64_t newest_ns;
};

struct ring_findings {
    struct ring *ring;
    struct history *history;
    uint32_t error;
    int64_t until_ns;                      /* When it died or ended, or else now. */
    struct buffer failures;                /* struct found_failure, with assertions first */
    const struct found_failure *assertion; /* The one that stopped it, or NULL. */
    struct found_launches launches;
    struct found_warps warps;
    struct buffer bars; /* struct progress */
    size_t last_count;
    struct entry last[HISTORY_RECORDS];
    bool last_from_suspect;
};

/* In order of gravity. */
enum outcome { OUTCOME_EXITED, OUTCOME_RUNNING, OUTCOME_KILLED, OUTCOME_FAILED };

struct findings {
    const struct process *process;
    const struct ring_identity *identity;
    enum outcome outcome;
    bool live;    /* Alive, and not yet in its exit. */
    bool stopped; /* It no longer logs. */
    bool exited;
    int32_t exit_status;
    int32_t signal;
    bool due;
    bool damaged;
    bool sites_full;
    bool failed; /* Memory ran out. */
    int64_t quiet_ns;

    uint64_t stored;
    uint64_t overwritten; /* Delivered, and no longer stored. */
    uint64_t overtaken;   /* Gone from a live ring, and not yet counted by its drain thread as either. */
    uint64_t lost;
    bool lost_exact;

    size_t ring_count;
    struct ring_findings *rings;     /* In the process's order. */
    const struct ring_findings *odd; /* The one that the conclusion is about, or NULL. */
};

/* `histories` is a list, in which a ring need not be. The process has at least one ring. */
void findings_gather(struct findings *findings, struct process *process, struct history *histories, int64_t now_ns);
void findings_free(struct findings *findings);

/* Steps of findings_gather, each of which needs those before it. */
void launches_gather(struct ring_findings *found);
bool warps_gather(struct ring_findings *found);

/* Whether a demangled name, such as "void a::b<int>(int)", is that of the function "b". */
bool launch_is_function(const struct launch *launch, const char *function);

static inline bool ring_is_dead(const struct ring_findings *found) {
    return found->error != 0 || found->assertion != NULL;
}

static inline bool ring_is_host(const struct ring_findings *found) {
    return found->ring->identity.device < 0;
}

/* From one stored time to another: never negative, whatever they hold. */
static inline int64_t span_ns(int64_t from_ns, int64_t to_ns) {
    return from_ns > 0 && to_ns > from_ns ? to_ns - from_ns : 0;
}

static inline int64_t later_ns(int64_t a, int64_t b) {
    return a > b ? a : b;
}

#endif
