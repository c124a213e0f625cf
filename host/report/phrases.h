/* The small pieces that reports are written in. Each function appends to `out`, and escapes any users' text for a
 * terminal. */
#ifndef DEVLOG_REPORT_PHRASES_H
#define DEVLOG_REPORT_PHRASES_H

#include "report/findings.h"

#define SCREEN_COLUMNS 160U
#define NAME_COLUMNS 80U
#define SHORT_COLUMNS 48U

/* Cuts the text after offset `start` to `columns` columns. Text that was cut ends in "...". */
void phrase_cut(struct buffer *out, size_t start, size_t columns);

/* Adds at most `height` of the lines, each cut to `width` columns. For either, 0 means no limit. */
void phrase_add_lines(struct buffer *out, const struct buffer *lines, size_t width, size_t height);
size_t phrase_count_lines(const struct buffer *lines);

void phrase_add_bytes(struct buffer *out, const char *bytes, size_t size, size_t columns);
void phrase_add_text(struct buffer *out, const char *text, size_t columns);

/* Adds a count and its noun, such as "1 launch" or "2 launches". */
void phrase_add_count(struct buffer *out, uint64_t count, const char *one, const char *many);

/* Adds a list such as "0-3, 7, 9 and 12 more". The numbers must be ascending, and lie `stride` words apart. */
void phrase_add_numbers(struct buffer *out, const uint32_t *numbers, size_t stride, size_t count, size_t most_runs);

/* Adds a block's or thread's index, as "7" if y and z are 0, and otherwise as "(7,1,0)". */
void phrase_add_index(struct buffer *out, const uint32_t index[3]);

/* Adds a list of sorted blocks, such as "0-16, 19". There must be at least one. */
void phrase_add_blocks(struct buffer *out, const struct block_index *blocks, size_t count);

/* Adds the warps that have a bit in `indices`, such as "  warps 0-3". */
void phrase_add_warp_indices(struct buffer *out, uint32_t indices);

/* Adds a statement's file and line, such as "scatter.cu:41". */
void phrase_add_place(struct buffer *out, const struct site *site);

/* Adds a mark's place and message and the marks around it, such as: a.cu:6 "waiting" within a.cu:13 "tile 7" */
void phrase_add_mark(struct buffer *out, const struct found_warps *warps, const struct warp_group *group);

/* Adds the kernel's name, or for a whole graph its number. */
void phrase_add_kernel(struct buffer *out, const struct launch *launch, size_t columns);

/* Adds a kernel and its shape, such as "scatter(int*, int)  <<<1024, 256>>>". */
void phrase_add_kernel_and_shape(struct buffer *out, const struct launch *launch);

/* Adds a launch in full, such as "launch 20  scatter(int*, int)  <<<1024, 256>>>  stream 7". */
void phrase_add_launch(struct buffer *out, const struct launch *launch);

/* Adds who a process is, such as "pid 4121, rank 2". */
void phrase_add_process(struct buffer *out, const struct findings *findings);

/* Adds a signal's name and number, such as "SIGKILL (signal 9)". */
void phrase_add_signal(struct buffer *out, int signal);

#endif
