/* How much of a run its sources hold. */
#include "compare/coverage.h"

#include "render/json.h"
#include "report/phrases.h"

/* A damaged file can claim any count, and a sum that wrapped to 0 would hide the loss. */
static void add_count(uint64_t *sum, uint64_t count) {
    *sum = count > UINT64_MAX - *sum ? UINT64_MAX : *sum + count;
}

bool process_is_logging(const struct process *process) {
    return process->alive && (process->ring_count == 0 || process->rings[0]->header->state.ending == RING_OPEN);
}

void coverage_add_loss(struct coverage *coverage, const struct entry *loss) {
    add_count(&coverage->lost, loss->count);
    coverage->inexact |= !loss->exact;
}

void coverage_finish(struct coverage *coverage, const struct merge *merge) {
    for (size_t i = 0; i < merge->count; i++) {
        const struct process *process = source_process(merge->sources[i]);
        struct problem ignored;
        coverage->damaged |= source_damage(merge->sources[i], &ignored);
        coverage->running |= process_is_logging(process);
        for (size_t r = 0; r < process->ring_count; r++) {
            add_count(&coverage->rotated, process->rings[r]->rotated.records);
            coverage->inexact |= ring_sites_full(process->rings[r]);
            const struct ring_state *state = &process->rings[r]->header->state;
            coverage->died |= state->error != 0 ||
                              (!process->alive && state->ending == RING_OPEN && process->rings[r]->identity.device < 0);
        }
    }
}

bool coverage_has_gaps(const struct coverage *coverage) {
    return coverage->lost > 0 || coverage->rotated > 0 || coverage->inexact || coverage->damaged;
}

void coverage_add_text(struct buffer *out, const struct coverage *coverage, const char *subject) {
    const char *joint = " ";
    buffer_add_text(out, subject);
    if (coverage->lost > 0) {
        buffer_add_text(out, coverage->inexact ? " lost at least " : " lost ");
        phrase_add_count(out, coverage->lost, "record", "records");
        joint = ", and ";
    } else if (coverage->inexact) {
        buffer_add_text(out, " may have lost records");
        joint = ", and ";
    }
    if (coverage->rotated > 0) {
        buffer_printf(out, "%shad ", joint);
        phrase_add_count(out, coverage->rotated, "record", "records");
        buffer_add_text(out, " rotated away");
        joint = ", and ";
    }
    if (coverage->damaged)
        buffer_printf(out, "%sis damaged or cut short", joint);
}

void coverage_add_json(struct buffer *out, const struct coverage *coverage) {
    buffer_add_text(out, ",\"lost\":");
    json_add_unsigned(out, coverage->lost);
    buffer_printf(out, ",\"lost_exact\":%s,\"rotated\":", coverage->inexact ? "false" : "true");
    json_add_unsigned(out, coverage->rotated);
    buffer_printf(out, ",\"damaged\":%s,\"running\":%s,\"died\":%s", coverage->damaged ? "true" : "false",
                  coverage->running ? "true" : "false", coverage->died ? "true" : "false");
}
