/* Shows an inspection in every way, and checks the output. */
#ifndef DEVLOG_TESTS_FUZZ_SHOW_INSPECTION_H
#define DEVLOG_TESTS_FUZZ_SHOW_INSPECTION_H

#include "check.h"
#include "report/dump_report.h"
#include "report/inspection_views.h"

/* Returns false if the blob is refused. */
static inline bool show_inspection(const void *blob, size_t bytes) {
    struct inspected_dump dump = {.path = "gpu.core"};
    struct problem problem;
    struct buffer output = {0};
    if (!inspection_decode(blob, bytes, &dump.inspection, &problem))
        return false;
    dumps_add_text(&output, &dump, 1);
    REQUIRE(check_text(&output).columns <= 160);
    output.size = 0;
    positions_add_summary(&output, &dump.inspection);
    REQUIRE(check_text(&output).lines == 0);
    output.size = 0;
    dumps_add_json(&output, &dump, 1);
    REQUIRE(check_json(&output) == 1);
    buffer_free(&output);
    inspection_free(&dump.inspection);
    return true;
}

#endif
