/* The small pieces that reports are written in. */
#include "report/phrases.h"

#include "base/escape.h"
#include "report/kernel_name.h"

#include <inttypes.h>
#include <signal.h>

#define LISTED_RUNS 4U

void phrase_cut(struct buffer *out, size_t start, size_t columns) {
    const unsigned most = columns < UINT_MAX ? (unsigned)columns : UINT_MAX;
    const size_t whole = out->size;
    escape_fit(out, start, most);
    if (out->size == whole)
        return;
    const unsigned dots = most < 3 ? most : 3;
    escape_fit(out, start, most - dots);
    buffer_add(out, "...", dots);
}

void phrase_add_lines(struct buffer *out, const struct buffer *lines, size_t width, size_t height) {
    out->failed |= lines->failed;
    for (size_t at = 0, count = 0; at < lines->size && (height == 0 || count < height); ++count) {
        const char *end = memchr(lines->bytes + at, '\n', lines->size - at);
        const size_t length = end != NULL ? (size_t)(end - lines->bytes) - at : lines->size - at;
        const size_t start = out->size;
        buffer_add(out, lines->bytes + at, length);
        if (width != 0)
            phrase_cut(out, start, width);
        buffer_add_char(out, '\n');
        at += length + 1;
    }
}

size_t phrase_count_lines(const struct buffer *lines) {
    size_t count = 0;
    for (size_t at = 0; at < lines->size; ++at)
        count += lines->bytes[at] == '\n';
    return count;
}

void phrase_add_bytes(struct buffer *out, const char *bytes, size_t size, size_t columns) {
    const size_t start = out->size;
    escape_add_text(out, bytes, size);
    phrase_cut(out, start, columns);
}

void phrase_add_text(struct buffer *out, const char *text, size_t columns) {
    phrase_add_bytes(out, text, strlen(text), columns);
}

void phrase_add_count(struct buffer *out, uint64_t count, const char *one, const char *many) {
    buffer_printf(out, "%" PRIu64 " %s", count, count == 1 ? one : many);
}

void phrase_add_numbers(struct buffer *out, const uint32_t *numbers, size_t stride, size_t count, size_t most_runs) {
    size_t at = 0;
    for (size_t runs = 0; at < count && runs < most_runs; ++runs) {
        size_t length = 1;
        while (at + length < count && numbers[(at + length) * stride] == numbers[at * stride] + length)
            ++length;
        buffer_printf(out, "%s%" PRIu32, at > 0 ? ", " : "", numbers[at * stride]);
        if (length > 2)
            buffer_printf(out, "-%" PRIu32, numbers[(at + length - 1) * stride]);
        at += length > 2 ? length : 1;
    }
    if (at < count)
        buffer_printf(out, " and %zu more", count - at);
}

static void add_triple(struct buffer *out, const uint32_t triple[3], uint32_t plain) {
    if (triple[1] == plain && triple[2] == plain)
        buffer_printf(out, "%" PRIu32, triple[0]);
    else
        buffer_printf(out, "(%" PRIu32 ",%" PRIu32 ",%" PRIu32 ")", triple[0], triple[1], triple[2]);
}

void phrase_add_index(struct buffer *out, const uint32_t index[3]) {
    add_triple(out, index, 0);
}

void phrase_add_blocks(struct buffer *out, const struct block_index *blocks, size_t count) {
    /* The blocks are sorted by z and then y, so if the last has neither, the grid looks one-dimensional. */
    if (blocks[count - 1].of[1] == 0 && blocks[count - 1].of[2] == 0) {
        phrase_add_numbers(out, (const uint32_t *)blocks, 3, count, LISTED_RUNS);
        return;
    }
    for (size_t i = 0; i < count && i < LISTED_RUNS; ++i)
        buffer_printf(out, "%s(%" PRIu32 ",%" PRIu32 ",%" PRIu32 ")", i > 0 ? ", " : "", blocks[i].of[0],
                      blocks[i].of[1], blocks[i].of[2]);
    if (count > LISTED_RUNS)
        buffer_printf(out, " and %zu more", count - LISTED_RUNS);
}

void phrase_add_warp_indices(struct buffer *out, uint32_t indices) {
    uint32_t list[32];
    size_t count = 0;
    for (uint32_t index = 0; index < 32; ++index)
        if ((indices >> index & 1U) != 0)
            list[count++] = index;
    buffer_add_text(out, count == 1 ? "  warp " : "  warps ");
    phrase_add_numbers(out, list, 1, count, LISTED_RUNS);
}

void phrase_add_place(struct buffer *out, const struct site *site) {
    phrase_add_text(out, site_file_name(site), SHORT_COLUMNS);
    buffer_printf(out, ":%" PRIu32, site->line);
}

void phrase_add_mark(struct buffer *out, const struct found_warps *warps, const struct warp_group *group) {
    phrase_add_place(out, group->site);
    buffer_add_text(out, " \"");
    phrase_add_bytes(out, warps->messages.bytes + group->message, group->length, SHORT_COLUMNS);
    buffer_add_text(out, group->has_values || group->site->argument_count == 0 ? "\"" : "\" (values unknown)");
    buffer_add(out, warps->messages.bytes + group->within, group->within_length);
}

void phrase_add_kernel(struct buffer *out, const struct launch *launch, size_t columns) {
    struct buffer name = {0};
    kernel_name_add_short(&name, launch->name, columns);
    if (launch->name[0] != '\0')
        phrase_add_text(out, buffer_text(&name), columns);
    else if (launch->is_graph)
        buffer_printf(out, "graph %" PRIu32, launch->graph);
    else
        buffer_add_text(out, "an unnamed kernel");
    out->failed |= name.failed;
    buffer_free(&name);
}

void phrase_add_kernel_and_shape(struct buffer *out, const struct launch *launch) {
    phrase_add_kernel(out, launch, launch->is_graph ? SHORT_COLUMNS : NAME_COLUMNS);
    buffer_add_text(out, "  <<<");
    add_triple(out, launch->grid, 1);
    buffer_add_text(out, ", ");
    add_triple(out, launch->block, 1);
    if (launch->shared_bytes != 0)
        buffer_printf(out, ", %" PRIu32, launch->shared_bytes);
    buffer_add_text(out, ">>>");
}

void phrase_add_launch(struct buffer *out, const struct launch *launch) {
    if (launch->number == 0 && launch->name[0] == '\0') {
        buffer_add_text(out, "a launch that is too old to be in the journal");
        return;
    }
    buffer_printf(out, "launch %" PRIu64 "  ", launch->number);
    if (launch->is_graph && !launch->captured) {
        buffer_printf(out, "graph %" PRIu32 ", replay %" PRIu32, launch->graph, launch->replay);
        if (launch->node != 0 && launch->node_count != 0)
            buffer_printf(out, ", node %" PRIu32 " of %" PRIu32 "  ", launch->node, launch->node_count);
        else if (launch->node != 0)
            buffer_printf(out, ", node %" PRIu32 "  ", launch->node);
        else if (launch->name[0] != '\0')
            buffer_add_text(out, "  ");
    }
    /* A kernel that couldn't be loaded was never given a shape or a stream. */
    if (launch->state == LAUNCH_REFUSED && !launch->is_graph && launch->stream == 0 && launch->block[0] == 0) {
        phrase_add_kernel(out, launch, NAME_COLUMNS);
        return;
    }
    if (!launch->is_graph || launch->node != 0 || launch->captured || launch->name[0] != '\0')
        phrase_add_kernel_and_shape(out, launch);
    if (launch->captured)
        buffer_add_text(out, "  in a graph's replay");
    else
        buffer_printf(out, "  stream %" PRIu64, launch->stream);
}

void phrase_add_process(struct buffer *out, const struct findings *findings) {
    buffer_printf(out, "pid %" PRId32, findings->identity->pid);
    if (findings->identity->rank >= 0)
        buffer_printf(out, ", rank %" PRId32, findings->identity->rank);
}

void phrase_add_signal(struct buffer *out, int signal) {
    static const char *const names[] = {
        [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL",
        [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",   [SIGKILL] = "SIGKILL",
        [SIGSEGV] = "SIGSEGV", [SIGPIPE] = "SIGPIPE", [SIGALRM] = "SIGALRM", [SIGTERM] = "SIGTERM"};
    if (signal > 0 && (size_t)signal < sizeof names / sizeof *names && names[signal] != NULL)
        buffer_printf(out, "%s (signal %d)", names[signal], signal);
    else
        buffer_printf(out, "signal %d", signal);
}
