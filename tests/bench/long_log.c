/* Writes the archive of a made-up run, for measuring `devlog diff` and `devlog stats` with no GPU.
 *
 *   bench_long_log FILE SHAPE RECORDS a|b
 *
 * Each record has an int and a float. Runs a and b differ in the order of their warps, and in the last record's float.
 *
 *   warps     Whole warps log four times in each launch of 2^20 records, with 8,192 warps resident at once.
 *   lanes     There is one launch, in which each record is alone in its entry and has a block of its own. The blocks
 *             come in no order at all.
 *   diverged  One thread takes turns at two statements, and b starts with the other. Every float differs. */
#include "staged.h"

#include <stdio.h>
#include <stdlib.h>

#define RESIDENT_WARPS 8192U
#define TURNS 4U

struct log {
    struct staged run;
    const struct site *sites[2];
    uint64_t records;
    uint32_t side;
};

static void add(struct log *log, size_t site, struct warp_at at, uint64_t first, bool changed) {
    uint32_t body[2 * 32];
    const size_t count = (size_t)__builtin_popcount(at.lanes);
    for (size_t rank = 0; rank < count; rank++) {
        const uint64_t number = first + rank;
        const bool differs = log->side == SIDE_B && (changed || number == log->records - 1);
        const float value = (float)(hash_number(0, number) >> 40) / (1 << 24) + (differs ? 1.0F : 0.0F);
        body[2 * rank] = (uint32_t)number;
        memcpy(&body[2 * rank + 1], &value, sizeof value);
    }
    staged_add(&log->run, log->sites[site], at, body);
}

/* Multiplying by a prime that is larger than `count` shuffles the numbers below it. */
static uint64_t shuffled(const struct log *log, uint64_t number, uint64_t count) {
    return number * (log->side == SIDE_A ? UINT64_C(2654435761) : UINT64_C(2246822519)) % count;
}

static void log_warps(struct log *log) {
    for (uint64_t done = 0; done < log->records; done += RESIDENT_WARPS * TURNS * 32) {
        const uint64_t launch = staged_launch(&log->run, "step(float*)");
        for (uint64_t i = 0; i < RESIDENT_WARPS * TURNS; i++) {
            const uint32_t warp = (uint32_t)shuffled(log, i, RESIDENT_WARPS), turn = (uint32_t)(i / RESIDENT_WARPS);
            const uint64_t first = done + (warp * TURNS + turn) * 32;
            if (first < log->records)
                add(log, turn % 2, (struct warp_at){launch, warp / 8, warp % 8, UINT32_MAX, 0}, first, false);
        }
    }
}

static void log_lanes(struct log *log) {
    const uint64_t launch = staged_launch(&log->run, "step(float*)");
    for (uint64_t i = 0; i < log->records; i++) {
        const uint64_t block = shuffled(log, i, log->records);
        add(log, 0, (struct warp_at){launch, (uint32_t)block, 0, 1, 0}, block, false);
    }
}

static void log_diverged(struct log *log) {
    const uint64_t launch = staged_launch(&log->run, "step(float*)");
    for (uint64_t i = 0; i < log->records; i++)
        add(log, (i ^ log->side) % 2, (struct warp_at){launch, 0, 0, 1, 0}, i ^ log->side, true);
}

int main(int count, char **words) {
    void (*const shape)(struct log *) = count != 5                          ? NULL
                                        : strcmp(words[2], "warps") == 0    ? log_warps
                                        : strcmp(words[2], "lanes") == 0    ? log_lanes
                                        : strcmp(words[2], "diverged") == 0 ? log_diverged
                                                                            : NULL;
    const uint64_t records = shape != NULL ? strtoull(words[3], NULL, 10) : 0;
    if (records == 0 || records % 32 != 0 || records > INT32_MAX) {
        (void)fputs("usage: bench_long_log FILE warps|lanes|diverged RECORDS a|b, for a multiple of 32 records\n",
                    stderr);
        return 2;
    }
    struct log log = {.run = staged_begin(words[1]), .records = records, .side = words[4][0] == 'a' ? SIDE_A : SIDE_B};
    for (uint32_t i = 0; i < 2; i++)
        log.sites[i] = sample_site(log.run.gpu, (struct statement){.written = "format, i, x",
                                                                   .format = i == 0 ? "loaded %d %f" : "stored %d %f",
                                                                   .types = {TYPE(I32, 1), TYPE(F32, 1)},
                                                                   .line = 10 + i + 5 * log.side});
    shape(&log);
    staged_end(&log.run);
    return 0;
}
