/* What the fuzzers do with whatever a reader gives them. */
#include "exercise.h"

#include "render/bars.h"
#include "render/json.h"
#include "render/trace.h"
#include "ring/failures.h"
#include "ring/marks.h"

#include <sys/mman.h>
#include <unistd.h>

static struct buffer output;

size_t exercise_text(struct buffer *text) {
    size_t lines = 0;
    const uint8_t *bytes = (const uint8_t *)buffer_text(text);
    REQUIRE(!text->failed);
    for (size_t i = 0; i < text->size; ++i) {
        lines += bytes[i] == '\n';
        REQUIRE(bytes[i] == '\n' || (bytes[i] >= ' ' && bytes[i] != 0x7f));
        REQUIRE(bytes[i] != 0xc2 || bytes[i + 1] >= 0xa0);
    }
    text->size = 0;
    return lines;
}

/* One trace serves every input, since a new one is costly. */
static struct trace *the_trace(void) {
    static struct trace *trace;
    if (trace == NULL)
        trace = trace_begin(&output);
    return trace;
}

void exercise_entry(const struct entry *whole) {
    static struct bars bars;
    struct entry entry = *whole;
    entry.shown &= (entry.shown & -entry.shown) | 0x80000002U; /* A few lanes are as good as all, and far quicker. */
    const size_t lines = entry.site != NULL ? (size_t)__builtin_popcount(entry.shown) : 1;
    const struct text_style style = {.label_process = true, .label_device = true};
    text_add_entry(&output, &entry, &style);
    REQUIRE(exercise_text(&output) == lines);
    text_add_entry(&output, &entry, &(struct text_style){.fold = true});
    REQUIRE(exercise_text(&output) <= lines);
    for (struct devlog_record record = records_of(&entry); record_next(&record);)
        json_add_record(&output, &record);
    if (entry.site != NULL && entry.site->kind == DEVLOG_SITE_PROGRESS) {
        bars_note(&bars, &entry, &style, true);
        bars_add_status(&bars, &output, entry.block[0] % 300);
    }
    REQUIRE(exercise_text(&output) == 0);
    trace_add_entry(the_trace(), &entry);
    exercise_text(&output);
}

static void exercise_failure(const struct failure *failure, void *user) {
    (void)user;
    for (uint32_t i = 0; i < failure->record_count; ++i)
        exercise_entry(failure->records[i].entry);
}

static void exercise_sighting(const struct sighting *sighting, void *user) {
    (void)user;
    exercise_entry(&sighting->entry);
}

void exercise_tables(struct ring *ring) {
    struct launch launches[RING_REFUSALS * 3];
    failures_visit(ring, exercise_failure, NULL);
    marks_visit(ring, exercise_sighting, NULL);
    marks_digest(ring);
    journal_queued(ring);
    size_t count = journal_running(ring, launches, RING_REFUSALS);
    count = count < RING_REFUSALS ? count : RING_REFUSALS;
    count += journal_refusals(ring, launches + count);
    for (uint64_t back = 0; back < RING_REFUSALS; ++back)
        count += journal_get(ring, ring->header->state.launch_count - back, &launches[count]);
    for (size_t i = 0; i < count; ++i)
        trace_add_launch(the_trace(), ring, &launches[i]);
    exercise_text(&output);
}

void exercise_scribble(struct dice *dice, void *bytes, size_t size) {
    if (size == 0)
        return;
    const size_t width = (size_t)1 << dice_below(dice, 4);
    const size_t at = dice_bits(dice, size <= 65536 ? 2 : 3) % size / width * width;
    const uint32_t style = dice_below(dice, 4);
    const uint64_t value = style == 0 ? dice_bits(dice, 8) : style == 1 ? -dice_bits(dice, 1) : dice_bits(dice, 1);
    memcpy((char *)bytes + at, &value, width < size - at ? width : size - at);
}

int exercise_file(const void *bytes, size_t size) {
    const int fd = memfd_create("fuzz", 0);
    REQUIRE(fd >= 0 && write(fd, bytes, size) == (ssize_t)size);
    return fd;
}
