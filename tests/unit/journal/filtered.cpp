// Real statements, at places of their own choosing.
#include "filtered.h"

#include "warp.h"

#define DEVLOG_DETAIL_TEST_PORT "warp_port.h"
#define DEVLOG_DETAIL_UNREGISTERED
#include <devlog/devlog.cuh>

void filtered_run(uint32_t lane, void *masks) {
    const auto note = [=](filtered_statement which) { return static_cast<uint32_t *>(masks)[which] |= 1U << lane; };
#line 40 "/project/src/attn.cu"
    DEVLOG("%u", note(AT_ATTN_40));
#line 91
    DEVLOG("%u", note(AT_ATTN_91));
#line 40 "gemm.cu"
    DEVLOG("%u", note(AT_GEMM_40));
    DEVLOG_DEBUG("%u", note(DEBUG_AT_GEMM_41));
}
