/* Real statements, for a warp of tests/unit/ring to run against the control block of the fake driver's GPU. */
#ifndef DEVLOG_TESTS_JOURNAL_FILTERED_H
#define DEVLOG_TESTS_JOURNAL_FILTERED_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum filtered_statement {
    AT_ATTN_40,       /* Level info, at /project/src/attn.cu:40. */
    AT_ATTN_91,       /* Level info, at /project/src/attn.cu:91. */
    AT_GEMM_40,       /* Level info, at gemm.cu:40. */
    DEBUG_AT_GEMM_41, /* Level debug. */
    FILTERED_STATEMENTS
};

/* Runs every statement. `masks` has a word for each, in which a lane sets its bit if it evaluates the argument. */
void filtered_run(uint32_t lane, void *masks);

#ifdef __cplusplus
}
#endif

#endif
