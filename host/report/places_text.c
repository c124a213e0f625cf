/* Phrases for places in GPU code, and for sizes. */
#include "report/places_text.h"

#include "base/source_file.h"
#include "report/phrases.h"

#include <inttypes.h>

#define SOURCE_COLUMNS 140U

static void add_file_and_line(struct buffer *out, const struct inspected_frame *frame) {
    const char *name = source_file_name(frame->file, NULL);
    if (name != NULL)
        phrase_add_text(out, name, SHORT_COLUMNS);
    else
        place_add_function(out, frame->function);
    buffer_printf(out, ":%" PRIu32, frame->line);
}

void place_add_function(struct buffer *out, const char *function) {
    static const char unnamed[] = "(anonymous namespace)::";
    struct buffer name = {0};
    int depth = 0;
    for (const char *at = function; *at != '\0'; ++at) {
        if (depth == 0 && strncmp(at, unnamed, sizeof unnamed - 1) == 0) {
            at += sizeof unnamed - 2;
        } else if (depth == 0 && strncmp(at, "operator", 8) == 0) {
            const size_t length = strncmp(at + 8, "()", 2) == 0 ? 10 : 8 + strcspn(at + 8, "( ");
            buffer_add(&name, at, length);
            at += length - 1;
        } else if (strchr("(<{", *at) != NULL) {
            if (depth++ == 0 && *at == '{')
                buffer_add_text(&name, "lambda");
        } else if (strchr(")>}", *at) != NULL) {
            depth -= depth > 0;
        } else if (depth == 0 && strncmp(at, " const", 6) == 0 && (at[6] == '\0' || at[6] == ':')) {
            at += 5;
        } else if (depth == 0 && *at == ' ' && at[1] != '<') {
            name.size = 0; /* What came before was the result's type. */
        } else if (depth == 0) {
            buffer_add_char(&name, *at);
        }
    }
    /* The end of a qualified name says the most. */
    const char *shown = name.size > 0 ? buffer_text(&name) : function[0] != '\0' ? function : "an unnamed function";
    while (strlen(shown) > SHORT_COLUMNS && strstr(shown, "::") != NULL)
        shown = strstr(shown, "::") + 2;
    phrase_add_text(out, shown, SHORT_COLUMNS);
    out->failed |= name.failed;
    buffer_free(&name);
}

void place_add_line(struct buffer *out, const struct inspected_place *place) {
    if (place_has_line(place))
        add_file_and_line(out, place->frames);
    else
        buffer_printf(out, "offset 0x%" PRIx64, place->offset);
}

void place_add(struct buffer *out, const struct inspected_place *place) {
    if (place->frame_count == 0) {
        buffer_add_text(out, "code that is not in the dump");
        return;
    }
    place_add_line(out, place);
    buffer_add_text(out, " in ");
    place_add_function(out, place->frames->function);
}

void place_add_caller(struct buffer *out, const struct inspected_place *place, size_t frame) {
    buffer_add_text(out, place->frames[frame - 1].inlined != 0 ? "inlined into " : "called from ");
    place_add_function(out, place->frames[frame].function);
    if (place->frames[frame].line != 0) {
        buffer_add_text(out, " at ");
        add_file_and_line(out, &place->frames[frame]);
    }
}

void place_add_source(struct buffer *out, const struct inspected_place *place, const char *indent) {
    const char *text = place->text + strspn(place->text, " \t");
    if (!place_has_line(place) || text[0] == '\0')
        return;
    buffer_printf(out, "%s%" PRIu32 " | ", indent, place->frames->line);
    phrase_add_text(out, text, SOURCE_COLUMNS);
    buffer_add_char(out, '\n');
}

/* The digits are printed from integers, since the program's locale could change what %f and %' print. */
void place_add_size(struct buffer *out, uint64_t bytes) {
    static const char *const units[] = {"MB", "GB", "TB", "PB", "EB"};
    const unsigned shift = bytes % (1U << 30) == 0 ? 30 : bytes % (1U << 20) == 0 ? 20 : 0;
    if (shift != 0 && bytes != 0 && bytes >> shift < 1024) {
        buffer_printf(out, "%" PRIu64 " %s", bytes >> shift, shift == 30 ? "GiB" : "MiB");
    } else if (bytes < 1000) {
        phrase_add_count(out, bytes, "byte", "bytes");
    } else if (bytes < 1000000) {
        buffer_printf(out, "%" PRIu64 ",%03" PRIu64 " bytes", bytes / 1000, bytes % 1000);
    } else {
        size_t unit = 0;
        for (bytes /= 10000; bytes >= 99995; bytes /= 1000)
            ++unit;
        buffer_printf(out, "%" PRIu64 ".%" PRIu64 " %s", (bytes + 5) / 100, (bytes + 5) / 10 % 10, units[unit]);
    }
}

void place_add_offset(struct buffer *out, uint64_t offset, uint64_t bytes) {
    const bool before = (int64_t)offset < 0;
    const bool inside = offset < bytes;
    place_add_size(out, before ? 0 - offset : inside ? offset : offset - bytes);
    buffer_add_text(out, before ? " before " : inside ? " into " : " past the end of ");
}
