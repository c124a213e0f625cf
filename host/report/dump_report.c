/* Writes the report on a user's own core dumps. */
#include "report/dump_report.h"

#include "report/conclusion.h"
#include "report/inspection_views.h"
#include "report/json_fields.h"
#include "report/phrases.h"

#define LISTED_POSITIONS 12U
#define LISTED_GRIDS 4U

/* A dump with no fault was asked for by somebody, and doesn't show whether its kernels would have ended. */
static enum outcome outcome_of(const struct inspection *inspection) {
    return inspection->fault.kind != FAULT_NONE ? OUTCOME_FAILED : OUTCOME_RUNNING;
}

static void add_conclusion(struct buffer *out, const struct inspected_dump *dump) {
    const uint32_t kind = dump->inspection.fault.kind;
    conclusion_add_outcome(out, outcome_of(&dump->inspection));
    buffer_printf(out, "%s on GPU %" PRIu32 ", in the core dump ",
                  kind != FAULT_NONE ? fault_names(kind)->words : "with no fault", dump->inspection.device);
    phrase_add_text(out, dump->path, NAME_COLUMNS);
}

static void add_dump(struct buffer *out, const struct inspected_dump *dump) {
    const struct inspection *inspection = &dump->inspection;
    const struct inspected_grid *faulted = inspection_grid(inspection, inspection->fault.grid);
    add_conclusion(out, dump);
    buffer_add_char(out, '\n');
    if (inspection->fault.kind != FAULT_NONE)
        fault_add_text(out, inspection, &(struct fault_memory){0});
    for (size_t i = 0; i < inspection->grid_count && i < LISTED_GRIDS; ++i) {
        const struct launch launch = launch_of_grid(&inspection->grids[i]);
        buffer_add_text(out, &inspection->grids[i] == faulted ? "Died in " : "In flight: ");
        phrase_add_kernel_and_shape(out, &launch);
        buffer_add_char(out, '\n');
    }
    if (inspection->grid_count > LISTED_GRIDS)
        buffer_printf(out, "  and %zu more\n", inspection->grid_count - LISTED_GRIDS);
    if (inspection->fault.kind == FAULT_NONE)
        positions_add_text(out, inspection, LISTED_POSITIONS);
}

void dumps_add_text(struct buffer *out, const struct inspected_dump *dumps, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        struct buffer lines = {0};
        buffer_add_text(out, i > 0 ? "\n" : "");
        add_dump(&lines, &dumps[i]);
        phrase_add_lines(out, &lines, SCREEN_COLUMNS, 0);
        buffer_free(&lines);
    }
}

void dumps_add_json(struct buffer *out, const struct inspected_dump *dumps, size_t count) {
    buffer_add_text(out, "{\"kind\":\"report\"");
    open_array(out, "processes");
    for (const struct inspected_dump *dump = dumps; dump < dumps + count; ++dump) {
        struct buffer conclusion = {0};
        add_conclusion(&conclusion, dump);
        open_object(out);
        add_text(out, "core_dump", dump->path);
        add_text(out, "state", outcome_name(outcome_of(&dump->inspection)));
        add_text(out, "conclusion", buffer_text(&conclusion));
        open_array(out, "rings");
        open_object(out);
        add_count(out, "device", dump->inspection.device);
        inspection_add_json(out, &dump->inspection, &(struct fault_memory){0});
        buffer_add_text(
            out, ",\"suspects\":[],\"refused\":[],\"failures\":[],\"last_records\":[],\"marks\":[],\"progress\":[]}]}");
        out->failed |= conclusion.failed;
        buffer_free(&conclusion);
    }
    buffer_add_text(out, "],\"groups\":[]}\n");
}
