/* Writes the lines of a report that say where a hung GPU's warps were. */
#include "report/inspection_views.h"

#include "report/phrases.h"
#include "report/places_text.h"
#include "report/sections.h"

#include <inttypes.h>
#include <stdlib.h>

#define SUMMARY_PLACES 4U
#define QUOTED_POSITIONS 2U
#define WHERE_COLUMNS 104U /* The blocks and the warps must still fit after this. */

_Static_assert(sizeof(struct inspected_block) == sizeof(struct block_index), "both are three indices");

static void add_position(struct buffer *out, const struct inspected_position *position) {
    const struct inspected_place *place = &position->place;
    const size_t start = out->size;
    buffer_printf(out, "%6" PRIu32 " %s ", position->warps,
                  position->at_barrier ? "held at the barrier at"
                  : position->in_loop  ? "looping at"
                                       : "at");
    place_add(out, place);
    for (size_t frame = 1; frame < place->frame_count; ++frame) {
        const size_t without = out->size;
        buffer_add_text(out, ", ");
        place_add_caller(out, place, frame);
        if (out->size - start > WHERE_COLUMNS) {
            out->size = without;
            buffer_add_text(out, ", ...");
            break;
        }
    }
    if (position->block_count == position->blocks_in_all && position->block_count > 0) {
        buffer_add_text(out, position->block_count == 1 ? "  block " : "  blocks ");
        phrase_add_blocks(out, (const struct block_index *)position->blocks, position->block_count);
    } else {
        buffer_printf(out, "  in %" PRIu32 " blocks", position->blocks_in_all);
    }
    phrase_add_warp_indices(out, position->warp_indices);
    if (position->threads == position->warps)
        buffer_add_text(out, position->warps == 1 ? "  one thread" : "  one thread each");
    buffer_add_char(out, '\n');
}

static void add_absent_blocks(struct buffer *out, const struct inspected_grid *grid) {
    const uint64_t blocks = (uint64_t)grid->grid[0] * grid->grid[1] * grid->grid[2];
    if (grid->resident_blocks >= blocks || (grid->resident_blocks == 0 && grid->unbegun_blocks == 0))
        return;
    const uint64_t counted = grid->unbegun_blocks != 0 ? grid->unbegun_blocks : blocks - grid->resident_blocks;
    buffer_printf(out, "  %" PRIu64 " of the %" PRIu64 " blocks of ", counted, blocks);
    place_add_function(out, grid->kernel);
    if (grid->unbegun_blocks == 0)
        buffer_add_text(out, " had finished, or had not begun.\n");
    else if (grid->resident_blocks == 0)
        buffer_add_text(out, " never began.\n");
    else
        buffer_printf(out, " never began, because the GPU is full: it holds %" PRIu64 " at once.\n",
                      grid->resident_blocks);
}

void positions_add_text(struct buffer *out, const struct inspection *inspection, size_t most) {
    if (inspection->position_count == 0 && inspection->unlisted_warps == 0) {
        buffer_add_text(out, "No warp was on the GPU when it was inspected, so no kernel was running.\n");
        return;
    }
    buffer_add_text(out, "Warps, when the GPU was inspected\n");
    size_t unlisted = inspection->unlisted_warps;
    bool lacks_lines = false;
    for (size_t i = 0; i < inspection->position_count; ++i) {
        const struct inspected_position *position = &inspection->positions[i];
        if (i >= most) {
            unlisted += position->warps;
            continue;
        }
        add_position(out, position);
        if (i < QUOTED_POSITIONS && !position->at_barrier)
            place_add_source(out, &position->place, "         ");
        lacks_lines |= !place_has_line(&position->place);
    }
    section_add_rest(out, unlisted, 0, inspection->unlisted_warps == 0 ? ", which devlog report -o json lists" : "");
    for (size_t i = 0; i < inspection->grid_count && i < (most + 1) / 2; ++i)
        add_absent_blocks(out, &inspection->grids[i]);
    if (lacks_lines)
        buffer_add_text(out, "  Some code has no line information. Compile it with -lineinfo to get the lines.\n");
}

static int by_line(const void *left, const void *right) {
    const struct inspected_place *a = &((const struct inspected_position *)left)->place;
    const struct inspected_place *b = &((const struct inspected_position *)right)->place;
    if (!place_has_line(a) || !place_has_line(b))
        return place_has_line(a) != place_has_line(b) ? ORDER(place_has_line(b), place_has_line(a))
                                                      : ORDER(a->offset, b->offset);
    const int file = strcmp(a->frames->file, b->frames->file);
    return file != 0 ? file : ORDER(a->frames->line, b->frames->line);
}

void positions_add_summary(struct buffer *out, const struct inspection *inspection) {
    struct buffer copy = {0};
    buffer_add(&copy, inspection->positions, inspection->position_count * sizeof *inspection->positions);
    struct inspected_position *sorted = ITEMS(struct inspected_position, copy);
    const size_t count = ITEM_COUNT(struct inspected_position, copy);
    if (count > 0)
        qsort(sorted, count, sizeof *sorted, by_line);
    size_t lines = 0;
    uint32_t digest = 0;
    for (size_t i = 0; i < count; ++i) {
        const struct inspected_place *place = &sorted[i].place;
        if (i > 0 && by_line(&sorted[i - 1], &sorted[i]) == 0)
            continue;
        if (lines++ < SUMMARY_PLACES) {
            buffer_add_text(out, i == 0 ? ", at " : " and ");
            place_add_line(out, place);
        } else {
            digest = digest * 31 + (place_has_line(place) ? place->frames->line : (uint32_t)place->offset);
        }
    }
    /* Summaries are compared as text, so those that differ only in what is left out must still differ. */
    if (lines > SUMMARY_PLACES)
        buffer_printf(out, " and %zu more (set %04" PRIx32 ")", lines - SUMMARY_PLACES, digest % 65521);
    out->failed |= copy.failed;
    buffer_free(&copy);
}
