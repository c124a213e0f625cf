/* Chooses which stored records to show. */
#include "render/filter.h"

#include "render/message.h"
#include "ring/record.h"

static bool within(const struct filter_range *range, uint64_t value) {
    return !range->given || (value >= range->first && value <= range->last);
}

static bool any_given(const struct filter_range ranges[3]) {
    return ranges[0].given || ranges[1].given || ranges[2].given;
}

static bool all_within(const struct filter_range ranges[3], const uint32_t index[3]) {
    return within(&ranges[0], index[0]) && within(&ranges[1], index[1]) && within(&ranges[2], index[2]);
}

static bool path_ends_with(const char *path, const char *end, size_t end_bytes) {
    const size_t bytes = strlen(path);
    return bytes >= end_bytes && memcmp(path + bytes - end_bytes, end, end_bytes) == 0 &&
           (bytes == end_bytes || path[bytes - end_bytes - 1] == '/');
}

/* A user may name more of the path than the compiler was given. */
static bool file_matches(const struct filter *filter, const char *file) {
    while (strncmp(file, "./", 2) == 0 || strncmp(file, "../", 3) == 0)
        file = strchr(file, '/') + 1;
    const size_t bytes = strlen(file);
    if (bytes >= filter->file_bytes)
        return path_ends_with(file, filter->file, filter->file_bytes);
    const char *end = filter->file + filter->file_bytes - bytes;
    return end[-1] == '/' && memcmp(end, file, bytes) == 0;
}

static bool entry_matches(const struct filter *filter, const struct entry *entry) {
    const struct site *site = entry->site;
    if (site->level < filter->level && site->kind != DEVLOG_SITE_ASSERT && site->kind != DEVLOG_SITE_EXPECT)
        return false;
    if ((filter->file != NULL && !file_matches(filter, site->file)) || !within(&filter->line, site->line))
        return false;
    if (filter->launch.given && (entry->launch == 0 || !within(&filter->launch, entry->launch)))
        return false;
    return !any_given(filter->block) || (entry->ring->identity.device >= 0 && all_within(filter->block, entry->block));
}

static bool record_matches(const struct filter *filter, const struct devlog_record *record, struct buffer *scratch) {
    uint32_t thread[3] = {record->entry->block[0], 0, 0};
    if (record->entry->ring->identity.device >= 0)
        record_thread(record, thread);
    if (!all_within(filter->thread, thread))
        return false;
    if (filter->text == NULL || filter->text[0] == '\0')
        return true;
    scratch->size = 0;
    message_add(scratch, record);
    return scratch->size > 0 && memmem(scratch->bytes, scratch->size, filter->text, strlen(filter->text)) != NULL;
}

bool filter_apply(const struct filter *filter, struct entry *entry, struct buffer *scratch) {
    if (entry->time_ns < filter->since_ns || entry->time_ns > filter->until_ns)
        return false;
    if (entry->site == NULL)
        return true;
    if (!entry_matches(filter, entry))
        return false;
    if (filter->text != NULL || any_given(filter->thread)) {
        struct devlog_record record = records_of(entry);
        while (record_next(&record))
            if (!record_matches(filter, &record, scratch))
                entry->shown &= ~(1U << record.lane);
    }
    return entry->shown != 0;
}
