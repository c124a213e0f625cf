/* What is known of a process, gathered once for the text, the JSON and the snapshot.
 *
 * Findings point into the process's rings and their histories, so they are valid until a ring is refreshed or a
 * history is fed. They belong to the thread that owns the rings. Nothing here locks or blocks. */
#ifndef DEVLOG_REPORT_FINDINGS_H
#define DEVLOG_REPORT_FINDINGS_H

#include "inspect/inspection.h"
#include "process/process.h"
#include "report/history.h"
#include "report/origin_views.h"

#define FINDINGS_MAX_SUSPECTS 256U

/* An assertion or expectation that failed, with copies of its first records. */
struct found_failure {
    const struct site *site;
    uint64_t count;
    size_t record_count;
    struct held records[DEVLOG_KEPT_FAILURES]; /* Each entry shows one lane, and so is one record. */
};

/* What one ring's journal shows. A suspect is a launch that may have been running when the ring was read or died. */
struct found_launches {
    uint64_t launched;
    uint64_t finished;
    uint64_t queued;
    uint64_t untracked;
    bool is_light;        /* The journal follows no launch, so only an assertion or an inspection gives a suspect. */
    struct launch newest; /* In a light journal, the last launch that was accepted. */
    size_t suspect_count;
    struct launch suspects[FINDINGS_MAX_SUSPECTS];
    size_t unlisted;            /* How many more suspects there are than fit in `suspects`. */
    size_t cleared;             /* How many other unfinished launches an assertion or inspection has ruled out. */
    bool named;                 /* Inspection saw the suspects on the GPU. */
    bool begun;                 /* There is one suspect, and a record, a mark or an assertion shows that it ran. */
    bool unfinished;            /* There is one suspect, and its assertion or open mark shows that it never ended. */
    struct launch previous;     /* The finished launch before the one suspect. Its number is 0 if there is none. */
    struct launch first_queued; /* The oldest launch behind a suspect. Its number is 0 if there is none. */
    uint64_t late;              /* How many launches at the end were refused because the context had failed. */
    struct launch first_late;
    size_t refusal_count;
    struct launch refusals[RING_REFUSALS];
};

/* Warps that are at one mark, with one message. */
struct warp_group {
    const struct site *site;
    bool inside;
    bool has_values; /* If this is false, the message is the mark's unformatted format string. */
    size_t message;  /* Offset of the message in found_warps.messages. The text is not escaped. */
    size_t length;
    bool encloses; /* It is an outer mark. Its warps are also in a group of the mark inside it. */
    size_t within; /* Offset in found_warps.messages of the marks that enclose it. That text is already escaped. */
    size_t within_length;
    size_t warps;
    size_t
        first_block; /* Index of the group's first block in found_warps.blocks. Its blocks are distinct and sorted. */
    size_t block_count;
    uint32_t indices; /* Bit N is set if a warp of the group has index N in its block. */
    int64_t since_ns; /* When the last of the warps entered the mark. */
    size_t rank;      /* The group's position among the groups of the same mark, from 0. */
};

struct block_index {
    uint32_t of[3];
};

struct found_warps {
    struct buffer
        groups; /* Array of struct warp_group: inside, past, then outer marks. Each mark's smallest is first. */
    struct buffer blocks; /* Array of struct block_index. */
    struct buffer messages;
    bool maybe_earlier; /* Nothing shows that these warps' grid was unfinished. */
    int64_t newest_ns;
};

struct ring_findings {
    struct ring *ring;
    struct history *history; /* NULL if the report was fed no entry of this ring. */
    uint32_t error;
    bool faulted;   /* The driver began a core dump because of a fault, whether or not the program saw an error. */
    bool hung;      /* It was inspected as a hang, which destroyed its context. */
    bool inspected; /* `inspection` holds a result. */
    struct inspection inspection;
    struct fault_memory fault_memory;
    const char *not_inspected; /* Why there is no result, as unescaped text, or NULL if there is nothing to say. */
    int64_t until_ns;          /* When the context died or the process ended, or else the present. */
    struct buffer failures;    /* Array of struct found_failure, with assertions first. */
    const struct found_failure *assertion; /* The assertion that stopped the context, or NULL. */
    struct found_launches launches;
    struct found_warps warps;
    struct buffer bars; /* Array of struct progress. */
    size_t last_count;
    struct entry last[HISTORY_RECORDS];
    bool last_from_suspect; /* `last` holds the one suspect's last records, and not the ring's. */
};

/* How a process ended. A later value is a worse outcome. */
enum outcome { OUTCOME_EXITED, OUTCOME_RUNNING, OUTCOME_KILLED, OUTCOME_HUNG, OUTCOME_FAILED };

struct findings {
    const struct process *process;
    const struct ring_identity *identity;
    enum outcome outcome;
    bool live;    /* The process is alive, and has not begun to exit. */
    bool stopped; /* The process no longer logs. */
    bool exited;
    int32_t exit_status;
    int32_t signal;
    bool replaced;        /* The process called exec, so these rings are those of a program that it no longer runs. */
    bool ended_by_parent; /* The signal that ended the process came from its own parent. */
    bool due;             /* Something went wrong, so the process deserves a report. */
    bool already_shown;   /* The user has seen this process's details, so a report on many leaves them out. */
    bool damaged;
    bool sites_full;
    bool failed; /* Memory ran out while the findings were gathered. */
    int64_t quiet_ns;

    /* These count records, over all the process's rings. */
    uint64_t stored;      /* Those that the report was fed. */
    uint64_t rotated;     /* Those that a rotating archive has removed. */
    uint64_t overwritten; /* Those that an output took, and that the ring no longer holds. */
    uint64_t overtaken;   /* Those gone from a live ring, which its drain thread has not yet counted. */
    uint64_t lost;        /* Those that neither an output nor the ring has. */
    uint64_t undelivered; /* Those drained after every output had failed. Each is also counted as stored or lost. */
    bool lost_exact;
    bool cut_short; /* Threads may have been stopped in the middle of a statement, which leaves no gap to count. */
    bool has_torn_record;             /* A ring shows that one was. findings_find_torn_record sets this and the next. */
    struct site_fragment torn_record; /* That statement's place, as far as it is known. */

    size_t ring_count;
    struct ring_findings *rings;     /* These are in the same order as the process's rings. */
    const struct ring_findings *odd; /* The ring that the conclusion is about, or NULL if none has anything to show. */
};

/* Fills `findings`, which the caller must free. The process must have at least one ring. `histories` is a linked
 * list, and a ring that has no history in it is treated as having no entries. */
void findings_gather(struct findings *findings, struct process *process, struct history *histories, int64_t now_ns);
void findings_free(struct findings *findings);

/* Looks for a record that was being written when its thread was stopped. This reads whole rings, so findings_gather
 * leaves it out. */
void findings_find_torn_record(struct findings *findings);

/* Steps of findings_gather. launches_gather needs the ring's failures, and warps_gather needs its launches and last
 * records. warps_gather returns false if memory ran out. */
void launches_gather(struct ring_findings *found);
bool warps_gather(struct ring_findings *found);

/* More such steps. The first comes before all others, and the second after launches_gather. */
void inspection_gather(struct ring_findings *found, bool live);
void inspection_name_launches(struct ring_findings *found);

/* Returns a launch that has only a grid's kernel and shape. It points into the grid. */
struct launch launch_of_grid(const struct inspected_grid *grid);

/* Whether the launch's kernel is `function`. For example, "void a::b<int>(int)" is the function "b". */
bool launch_is_function(const struct launch *launch, const char *function);

static inline bool ring_is_dead(const struct ring_findings *found) {
    return found->error != 0 || found->assertion != NULL || found->faulted;
}

/* Whether the context's kernels were stopped, by a fault or by the inspection of a hang. */
static inline bool ring_was_stopped(const struct ring_findings *found) {
    return ring_is_dead(found) || found->hung;
}

/* Returns the fault that inspection found, or NULL. */
static inline const struct inspected_fault *ring_fault(const struct ring_findings *found) {
    return found->inspection.fault.kind != FAULT_NONE ? &found->inspection.fault : NULL;
}

/* Whether inspection says enough to take the place of the error's usual causes. */
static inline bool ring_fault_is_explained(const struct ring_findings *found) {
    return ring_fault(found) != NULL && ring_fault(found)->has_place && ring_fault(found)->kind != FAULT_OTHER;
}

static inline bool ring_is_host(const struct ring_findings *found) {
    return found->ring->identity.device < 0;
}

/* Whether `devlog run` started the process, in which case every launch is in its journal. */
static inline bool ring_journals_all(const struct ring_findings *found) {
    return found->ring->identity.run[0] != '\0';
}

/* Whether a suspect may have ended without anyone having seen that. */
static inline bool suspect_may_have_finished(const struct ring_findings *found, const struct launch *suspect) {
    return suspect->may_have_finished && !found->launches.unfinished;
}

/* The time between two stored times. It is never negative, even if they are damaged. */
static inline int64_t span_ns(int64_t from_ns, int64_t to_ns) {
    return from_ns > 0 && to_ns > from_ns ? to_ns - from_ns : 0;
}

static inline int64_t later_ns(int64_t a, int64_t b) {
    return a > b ? a : b;
}

#endif
