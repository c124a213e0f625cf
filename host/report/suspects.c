/* Finds the launches that were running or dead, and those around them. */
#include "report/findings.h"

bool launch_is_function(const struct launch *launch, const char *function) {
    const size_t length = strlen(function);
    int depth = 0;
    for (const char *at = launch->name; *at != '\0' && length > 0; ++at) {
        const bool starts = depth == 0 && (at == launch->name || at[-1] == ' ' || at[-1] == ':');
        if (starts && strncmp(at, function, length) == 0 && (at[length] == '\0' || strchr("(<", at[length]) != NULL))
            return true;
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
    }
    return false;
}

static uint64_t less(uint64_t count, uint64_t taken) {
    return count > taken ? count - taken : 0;
}

static bool is_listed(const struct found_launches *launches, const struct launch *refused) {
    for (size_t i = 0; i < launches->refusal_count; ++i)
        if (strcmp(launches->refusals[i].reason, refused->reason) == 0)
            return true;
    return false;
}

struct tally {
    struct found_launches *launches;
    uint64_t captured;
    uint64_t refused;
    uint64_t last_late;
};

static void count_launch(const struct launch *launch, void *user) {
    struct tally *tally = user;
    struct found_launches *launches = tally->launches;
    tally->captured += launch->state == LAUNCH_CAPTURED;
    tally->refused += launch->state == LAUNCH_REFUSED;
    launches->untracked += launch->state == LAUNCH_UNTRACKED;
    launches->is_light |= launch->is_light;
    if (launch->is_light && launch->state == LAUNCH_UNTRACKED)
        launches->newest = *launch;
    if (launch->state == LAUNCH_QUEUED && launches->queued++ == 0)
        launches->first_queued = *launch;
    if (launch->state != LAUNCH_REFUSED || is_listed(launches, launch))
        return;
    if (tally->last_late == 0 || launch->number != tally->last_late + 1)
        launches->first_late = *launch;
    tally->last_late = launch->number;
}

/* The journal keeps only its last launches, so the finished ones are counted as all that are nothing else. */
static void count_launches(const struct ring *ring, struct found_launches *launches) {
    struct tally tally = {.launches = launches};
    journal_visit(ring, count_launch, &tally);
    if (tally.last_late != 0 && tally.last_late == launches->launched)
        launches->late = tally.last_late - launches->first_late.number + 1;
    uint64_t ever_refused = launches->late;
    for (size_t i = 0; i < launches->refusal_count; ++i)
        ever_refused += launches->refusals[i].refusals;

    uint64_t running = launches->unlisted;
    for (size_t i = 0; i < launches->suspect_count; ++i) {
        const struct launch *launch = &launches->suspects[i];
        const bool same_graph = i > 0 && launch->is_graph && launch->number == launch[-1].number;
        running += !launch->captured && !same_graph;
    }
    const uint64_t accepted = less(launches->launched, ever_refused > tally.refused ? ever_refused : tally.refused);
    if (launches->is_light)
        launches->untracked = accepted;
    launches->finished = less(less(accepted, tally.captured + launches->untracked + running), launches->queued);
}

static void settle_on(struct found_launches *launches, struct launch launch) {
    launches->cleared = less(launches->suspect_count + launches->unlisted, 1);
    launch.captured |= launch.state == LAUNCH_CAPTURED;
    launches->suspects[0] = launch;
    launches->suspect_count = 1;
    launches->unlisted = 0;
    launches->begun = true;
}

/* An assertion's record names its launch, or else its function may be just one suspect's kernel. */
static void settle(const struct ring *ring, struct found_launches *launches, const struct found_failure *assertion) {
    const struct entry *entry = assertion->record_count > 0 ? &assertion->records[0].entry : NULL;
    const bool named = entry != NULL && entry_names_launch(entry);
    size_t matches = 0;
    struct launch match;
    for (size_t i = 0; i < launches->suspect_count; ++i) {
        const struct launch *suspect = &launches->suspects[i];
        if (named ? entry_is_from(entry, suspect) : launch_is_function(suspect, assertion->site->function)) {
            match = *suspect;
            ++matches;
        }
    }
    if (matches == 1 ||
        (matches == 0 && named && journal_get(ring, entry->launch, &match) && match.state != LAUNCH_FINISHED))
        settle_on(launches, match);
}

void launches_gather(struct ring_findings *found) {
    const struct ring *ring = found->ring;
    struct found_launches *launches = &found->launches;
    launches->launched = STATE_LOAD(ring->header->state.launch_count);
    launches->refusal_count = journal_refusals(ring, launches->refusals);
    const size_t running = journal_running(ring, launches->suspects, FINDINGS_MAX_SUSPECTS);
    launches->unlisted = less(running, FINDINGS_MAX_SUSPECTS);
    launches->suspect_count = running - launches->unlisted;
    count_launches(ring, launches);
    if (found->assertion != NULL)
        settle(ring, launches, found->assertion);

    if (launches->suspect_count != 1 || launches->suspects->previous == 0)
        return;
    if (!journal_get(ring, launches->suspects->previous, &launches->previous))
        launches->previous = (struct launch){.number = launches->suspects->previous, .name = ""};
    else if (launches->previous.state != LAUNCH_FINISHED)
        launches->previous.number = 0;
}
