/* Groups warps by mark and message, leaving out what earlier grids left in the table. */
#include "report/findings.h"

#include "base/clock.h"
#include "render/message.h"
#include "report/phrases.h"
#include "ring/marks.h"

#include <stdlib.h>

/* A mark's time comes from the GPU's clock and the journal's from the host's. They can disagree by this much. */
#define CLOCK_SLACK_NS (3 * NS_PER_MS)

/* Messages are cut here, since each warp has its own copy, and a stored format can ask for a very wide field. */
#define MESSAGE_BYTES 1024U

/* One warp at one mark. `group` describes it as a group with no members yet. */
struct seen {
    struct warp_group group;
    struct block_index block;
    uint32_t warp;
    uint32_t grid_id;
    const char *messages;
};

struct search {
    struct found_warps *warps;
    struct buffer seen;
    size_t enclosing; /* How many of the latest sightings are outer marks, waiting for the mark inside them. */
    /* Sightings without values share one copy of their site's format. For each site, this holds the index in `seen` of
     * the first such sighting, plus one. */
    uint32_t *formats;
};

static void add_message(struct search *search, const struct sighting *sighting, struct warp_group *group) {
    struct buffer *messages = &search->warps->messages;
    uint32_t *first = &search->formats[group->site->number];
    if (!sighting->has_values && *first != 0 && !search->seen.failed) {
        group->message = ITEMS(struct seen, search->seen)[*first - 1].group.message;
        group->length = ITEMS(struct seen, search->seen)[*first - 1].group.length;
        return;
    }
    group->message = messages->size;
    if (sighting->has_values) {
        message_add_formatted(messages, &(struct devlog_record){&sighting->entry, 0, 0});
    } else {
        buffer_add_text(messages, group->site->format);
        *first = (uint32_t)ITEM_COUNT(struct seen, search->seen) + 1;
    }
    if (messages->size - group->message > MESSAGE_BYTES) {
        messages->size = group->message + MESSAGE_BYTES;
        buffer_add_text(messages, "...");
    }
    group->length = messages->size - group->message;
}

/* Gives an innermost mark the text of the marks around it, from the inside outwards. */
static void add_within(struct search *search, struct seen *inner) {
    struct buffer *messages = &search->warps->messages;
    const size_t count = ITEM_COUNT(struct seen, search->seen);
    struct buffer text = {0};
    for (size_t i = 1; i <= search->enclosing && i <= count && !messages->failed; ++i) {
        const struct seen *outer = &ITEMS(struct seen, search->seen)[count - i];
        if (outer->grid_id != inner->grid_id || outer->warp != inner->warp ||
            memcmp(&outer->block, &inner->block, sizeof inner->block) != 0)
            break;
        buffer_add_text(&text, " within ");
        phrase_add_mark(&text, search->warps, &outer->group);
    }
    inner->group.within = messages->size;
    inner->group.within_length = text.size;
    buffer_add(messages, text.bytes, text.size);
    messages->failed |= text.failed;
    buffer_free(&text);
}

static void add_sighting(const struct sighting *sighting, void *user) {
    struct search *search = user;
    const struct entry *entry = &sighting->entry;
    struct seen seen = {.group = {.site = entry->site,
                                  .inside = sighting->inside,
                                  .has_values = sighting->has_values,
                                  .encloses = sighting->encloses,
                                  .since_ns = entry->time_ns},
                        .block = {{entry->block[0], entry->block[1], entry->block[2]}},
                        .warp = entry->warp,
                        .grid_id = (uint32_t)entry->grid_id};
    add_message(search, sighting, &seen.group);
    if (!sighting->encloses)
        add_within(search, &seen);
    search->enclosing = sighting->encloses ? search->enclosing + 1 : 0;
    buffer_add(&search->seen, &seen, sizeof seen);
    search->warps->newest_ns = later_ns(search->warps->newest_ns, entry->time_ns);
}

static int by_block(const struct seen *a, const struct seen *b) {
    for (int axis = 2; axis >= 0; --axis)
        if (a->block.of[axis] != b->block.of[axis])
            return ORDER(a->block.of[axis], b->block.of[axis]);
    return 0;
}

static int by_identity(const struct seen *a, const struct seen *b) {
    if (a->grid_id != b->grid_id)
        return ORDER(a->grid_id, b->grid_id);
    return by_block(a, b) != 0 ? by_block(a, b) : ORDER(a->warp, b->warp);
}

/* Of one warp's sightings, those inside a mark come first, and then the newest. */
static int by_warp(const void *left, const void *right) {
    const struct seen *a = left;
    const struct seen *b = right;
    if (by_identity(a, b) != 0)
        return by_identity(a, b);
    if (a->group.inside != b->group.inside)
        return a->group.inside ? -1 : 1;
    return ORDER(b->group.since_ns, a->group.since_ns);
}

static int by_mark(const struct warp_group *a, const struct warp_group *b) {
    if (a->encloses != b->encloses)
        return a->encloses ? 1 : -1;
    if (a->inside != b->inside)
        return a->inside ? -1 : 1;
    const int file = strcmp(a->site->file, b->site->file);
    return file != 0 ? file : ORDER(a->site->line, b->site->line);
}

static int by_message(const struct seen *a, const struct seen *b) {
    if (by_mark(&a->group, &b->group) != 0)
        return by_mark(&a->group, &b->group);
    if (a->group.length != b->group.length)
        return ORDER(a->group.length, b->group.length);
    if (a->group.within_length != b->group.within_length)
        return ORDER(a->group.within_length, b->group.within_length);
    const int message = memcmp(a->messages + a->group.message, b->messages + b->group.message, a->group.length);
    return message != 0 ? message
                        : memcmp(a->messages + a->group.within, b->messages + b->group.within, a->group.within_length);
}

static int by_message_and_block(const void *a, const void *b) {
    if (by_message(a, b) != 0)
        return by_message(a, b);
    return by_block(a, b) != 0 ? by_block(a, b) : by_identity(a, b);
}

/* A mark's smallest group comes first, since the few warps that differ from the rest are the likeliest to matter. */
static int by_mark_and_size(const void *left, const void *right) {
    const struct warp_group *a = left;
    const struct warp_group *b = right;
    if (by_mark(a, b) != 0)
        return by_mark(a, b);
    return a->warps != b->warps ? ORDER(a->warps, b->warps) : ORDER(a->first_block, b->first_block);
}

static bool seen_before_queued(const struct seen *seen, const struct launch *launch) {
    return span_ns(seen->group.since_ns, launch->queued_ns) > CLOCK_SLACK_NS;
}

/* Whether a sighting is from this launch, or from one that ran at the same time. Without a grid id to compare, this
 * goes by the times and the function's name. */
static bool seen_during(const struct ring *ring, const struct seen *seen, const struct launch *launch) {
    if (seen_before_queued(seen, launch))
        return false;
    if (launch_has_grid_id(launch))
        return seen->grid_id == launch->grid_id;
    struct launch previous;
    const char *function = seen->group.site->function;
    if (launch->is_graph || launch->captured)
        return launch_is_function(launch, function);
    if (launch->previous == 0)
        return launch->number == 1 || launch_is_function(launch, function) ||
               span_ns(launch->queued_ns, seen->group.since_ns) > CLOCK_SLACK_NS;
    if (!journal_get(ring, launch->previous, &previous))
        return span_ns(launch->started_ns, seen->group.since_ns) > CLOCK_SLACK_NS;
    return span_ns(previous.finished_ns, seen->group.since_ns) > CLOCK_SLACK_NS ||
           (launch_is_function(launch, function) && !launch_is_function(&previous, function));
}

/* Whether a sighting shows that its grid hadn't finished. */
static bool shows_unfinished(const struct ring_findings *found, const struct seen *seen) {
    if (seen->group.inside)
        return true;
    if (found->assertion != NULL && found->assertion->record_count > 0)
        return (uint32_t)found->assertion->records[0].entry.grid_id == seen->grid_id;
    if (found->last_from_suspect)
        return (uint32_t)found->last[0].grid_id == seen->grid_id;
    for (size_t i = 0; i < found->launches.suspect_count; ++i)
        if (seen_during(found->ring, seen, &found->launches.suspects[i]))
            return true;
    return false;
}

/* Whether a sighting is the ring's last activity. With no journal, that grid is shown, under a warning. */
static bool is_last_activity(const struct ring_findings *found, const struct seen *seen) {
    const struct history *history = found->history;
    return found->launches.launched == 0 && found->assertion == NULL &&
           seen->group.since_ns == found->warps.newest_ns &&
           (history == NULL || history->last_ns < seen->group.since_ns ||
            (uint32_t)history->last_grid_id == seen->grid_id);
}

/* A graph's grids have the same ids at every replay, so only the time shows that a warp is from an earlier one. */
static bool is_earlier_replay(const struct found_launches *launches, const struct seen *seen) {
    const struct launch *launch = launches->suspects;
    return launches->suspect_count == 1 && launch->is_graph && seen_before_queued(seen, launch);
}

/* Moves the sightings of the grids that are worth showing to the front, and returns how many those sightings are. */
static size_t keep_current(struct ring_findings *found, struct seen *seen, size_t count) {
    qsort(seen, count, sizeof *seen, by_warp);
    bool any_unfinished = false;
    for (size_t i = 0; i < count && !any_unfinished; ++i)
        any_unfinished = shows_unfinished(found, &seen[i]);

    size_t kept = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool current = false;
        for (; end < count && seen[end].grid_id == seen[first].grid_id; ++end)
            current = current || (any_unfinished ? shows_unfinished : is_last_activity)(found, &seen[end]);
        for (size_t i = first; i < end && current; ++i) {
            /* A warp that moved, or ran in an earlier replay, has left an older sighting in another slot. */
            const bool repeat = kept > 0 && by_identity(&seen[kept - 1], &seen[i]) == 0;
            if (seen[i].group.inside || (!repeat && !is_earlier_replay(&found->launches, &seen[i])))
                seen[kept++] = seen[i];
        }
    }
    found->warps.maybe_earlier = !any_unfinished && !ring_is_host(found);
    return kept;
}

/* Whether a sighting is known to be from the one suspect. */
static bool is_from_suspect(const struct ring_findings *found, const struct seen *seen) {
    const struct launch *suspect = found->launches.suspects;
    if (launch_has_grid_id(suspect))
        return seen->grid_id == suspect->grid_id;
    if (launch_is_function(suspect, seen->group.site->function))
        return true;
    if (!ring_journals_all(found) || found->launches.untracked > 0 || seen_before_queued(seen, suspect))
        return false;
    /* The mark is in a device function, but no other kernel can have set it: either no other has run, or the others
     * have finished and so are inside no mark. */
    return found->launches.finished == 0 || seen->group.inside;
}

static void group(struct found_warps *warps, struct seen *seen, size_t count) {
    for (size_t i = 0; i < count; ++i)
        seen[i].messages = warps->messages.bytes;
    qsort(seen, count, sizeof *seen, by_message_and_block);
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct warp_group sum = seen[first].group;
        sum.first_block = ITEM_COUNT(struct block_index, warps->blocks);
        for (; end < count && by_message(&seen[first], &seen[end]) == 0; ++end) {
            /* An outer mark is sighted once for each mark that the warp's lanes are at inside it. */
            sum.warps += end == first || !sum.encloses || by_identity(&seen[end - 1], &seen[end]) != 0;
            sum.indices |= 1U << seen[end].warp % 32U;
            sum.since_ns = later_ns(sum.since_ns, seen[end].group.since_ns);
            if (end == first || by_block(&seen[end - 1], &seen[end]) != 0) {
                buffer_add(&warps->blocks, &seen[end].block, sizeof seen[end].block);
                ++sum.block_count;
            }
        }
        buffer_add(&warps->groups, &sum, sizeof sum);
    }
    struct warp_group *groups = ITEMS(struct warp_group, warps->groups);
    const size_t group_count = ITEM_COUNT(struct warp_group, warps->groups);
    if (group_count == 0)
        return;
    qsort(groups, group_count, sizeof *groups, by_mark_and_size);
    for (size_t i = 1; i < group_count; ++i)
        groups[i].rank = by_mark(&groups[i - 1], &groups[i]) == 0 ? groups[i - 1].rank + 1 : 0;
}

bool warps_gather(struct ring_findings *found) {
    struct found_warps *warps = &found->warps;
    struct search search = {.warps = warps, .formats = calloc(DEVLOG_SITE_LIMIT, sizeof(uint32_t))};
    if (search.formats == NULL)
        return false;
    (void)buffer_reserve(&warps->messages, 1); /* This gives even empty messages an address. */
    marks_visit_nests(found->ring, add_sighting, &search);
    free(search.formats);

    const bool all_ended = found->ring->identity.device >= 0 &&
                           STATE_LOAD(found->ring->header->state.ending) == RING_SETTLED && !ring_was_stopped(found);
    const bool whole = !search.seen.failed && !warps->messages.failed;
    if (whole && !all_ended && search.seen.size > 0) {
        struct seen *seen = ITEMS(struct seen, search.seen);
        const size_t count = keep_current(found, seen, ITEM_COUNT(struct seen, search.seen));
        for (size_t i = 0; i < count && found->launches.suspect_count == 1; ++i) {
            const bool own = is_from_suspect(found, &seen[i]);
            found->launches.begun |= own;
            found->launches.unfinished |= own && seen[i].group.inside;
        }
        group(warps, seen, count);
    }
    buffer_free(&search.seen);
    return whole && !warps->groups.failed && !warps->blocks.failed;
}
