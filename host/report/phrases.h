/* The small pieces that reports are written in. Each escapes the users' text that it adds. */
#ifndef DEVLOG_REPORT_PHRASES_H
#define DEVLOG_REPORT_PHRASES_H

#include "report/findings.h"

#define NAME_COLUMNS 80U
#define SHORT_COLUMNS 48U

/* Cuts what was added since `start` to so many columns, ending it in "..." if it was longer. */
void phrase_cut(struct buffer *out, size_t start, size_t columns);

/* Adds at most `height` of the lines, each cut to `width`. 0 is no limit. */
void phrase_add_lines(struct buffer *out, const struct buffer *lines, size_t width, size_t height);
size_t phrase_count_lines(const struct buffer *lines);

void phrase_add_bytes(struct buffer *out, const char *bytes, size_t size, size_t columns);
void phrase_add_text(struct buffer *out, const char *text, size_t columns);

/* 1 launch, 2 launches */
void phrase_add_count(struct buffer *out, uint64_t count, const char *one, const char *many);

/* 0-3, 7, 9 and 12 more. The numbers rise, and each is the first of `stride` words. */
void phrase_add_numbers(struct buffer *out, const uint32_t *numbers, size_t stride, size_t count, size_t most_runs);

/* 7, or (7,1,0) */
void phrase_add_index(struct buffer *out, const uint32_t index[3]);

/* scatter.cu:41 */
void phrase_add_place(struct buffer *out, const struct site *site);

/* scatter.cu:38 "wait full[1]" */
void phrase_add_mark(struct buffer *out, const struct found_warps *warps, const struct warp_group *group);

/* A kernel's name, or which graph it is. */
void phrase_add_kernel(struct buffer *out, const struct launch *launch, size_t columns);

/* launch 20  scatter(int*, int)  <<<1024, 256>>>  stream 7 */
void phrase_add_launch(struct buffer *out, const struct launch *launch);

/* pid 4121, rank 2 */
void phrase_add_process(struct buffer *out, const struct findings *findings);

/* SIGKILL (signal 9) */
void phrase_add_signal(struct buffer *out, int signal);

#endif
