/* Makes the report on a merge's processes. */
#include "cli/reporting.h"

#include "cli/say.h"

struct report *reporting_open(void) {
    struct report *report = report_open();
    if (report == NULL)
        say("out of memory");
    return report;
}

void reporting_include(struct report *report, struct merge *merge) {
    for (size_t i = 0; i < merge->count; i++)
        if (source_process(merge->sources[i])->ring_count > 0)
            report_include(report, source_process(merge->sources[i]));
}

void reporting_feed(struct report *report, struct merge *merge) {
    for (const struct entry *entry; (entry = merge_next(merge)) != NULL;)
        report_feed(report, entry);
}

struct report *reporting_read(struct merge *merge) {
    struct report *report = reporting_open();
    if (report != NULL)
        reporting_feed(report, merge);
    return report;
}

int reporting_write(int fd, struct report *report, struct merge *merge, bool json) {
    struct buffer text = {0};
    reporting_include(report, merge);
    (json ? report_add_json : report_add_text)(&text, report, merge_now_ns(merge));
    const int error = write_buffer(fd, &text);
    buffer_free(&text);
    return error;
}
