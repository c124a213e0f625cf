/* Prints the last records of a child that its parent ended before its drain thread had printed them. */
#include "cli/leftovers.h"

#include "base/parse.h"
#include "cli/say.h"
#include "render/json.h"
#include "render/text.h"
#include "ring/reader.h"

#include <stdlib.h>
#include <unistd.h>

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_NONE };

bool leftovers_can_be_printed(const struct process *process) {
    for (size_t i = 0; i < process->ring_count; i++)
        if (process->rings[i]->header->state.undelivered != 0 || process->rings[i]->header->state.archive[0] != '\0')
            return false;
    return true;
}

static void add_json_lines(struct buffer *lines, const struct entry *entry) {
    struct devlog_record record = records_of(entry);
    for (bool is_loss = entry->site == NULL; is_loss || record_next(&record); is_loss = false) {
        json_add_record(lines, &record);
        buffer_add_char(lines, '\n');
    }
}

static void print_ring(struct ring *ring, bool json) {
    struct reader *reader = reader_open(ring);
    if (reader == NULL)
        return;
    reader_skip_to(reader, ring->header->state.delivered + ring->header->state.lost);
    reader_finish(reader);
    struct buffer lines = {0};
    for (const struct entry *entry; (entry = reader_peek(reader)) != NULL; reader_advance(reader)) {
        if (json)
            add_json_lines(&lines, entry);
        else
            text_add_entry(&lines, entry, &(struct text_style){.label_process = true});
        if (write_buffer(STDERR_FILENO, &lines) != 0)
            break;
    }
    buffer_free(&lines);
    reader_close(reader);
}

void leftovers_print(struct process *process) {
    const char *output = getenv("DEVLOG_OUTPUT");
    size_t format = FORMAT_TEXT;
    struct problem ignored;
    if (output == NULL ||
        !parse_choice(output, (const char *const[]){"text", "json", "none", "off", NULL}, &format, &ignored))
        format = FORMAT_TEXT;
    for (size_t i = 0; i < process->ring_count && format < FORMAT_NONE; i++)
        print_ring(process->rings[i], format == FORMAT_JSON);
}
