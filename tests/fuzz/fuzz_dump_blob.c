/* The stored results of real core dumps with some bytes changed, and any bytes at all as such a result. */
#include "../unit/inspect/sample_dumps.h"
#include "show_inspection.h"

#define PATCH_BYTES 3U /* A patch is an offset and a byte. */

static const char *const names[] = {"inlined", "several", "recursion", "bare_assertion",
                                    "shared",  "streams", "barrier",   "gives_up"};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static struct buffer blobs[sizeof names / sizeof *names];
    (void)show_inspection(bytes, size);
    if (size == 0)
        return 0;
    const size_t choice = bytes[0] % (sizeof names / sizeof *names);
    if (blobs[choice].size == 0) {
        struct sample_dump sample;
        sample_dump_open(&sample, names[choice]);
        struct inspection inspection = sample_inspect(&sample);
        inspection_encode(&blobs[choice], &inspection);
        inspection_free(&inspection);
        sample_dump_close(&sample);
    }
    const size_t length = blobs[choice].size;
    uint8_t *blob = memcpy(malloc(length), blobs[choice].bytes, length);
    for (size_t at = 1; at + PATCH_BYTES <= size; at += PATCH_BYTES)
        blob[(size_t)(bytes[at] | bytes[at + 1] << 8) % length] = bytes[at + 2];
    (void)show_inspection(blob, length);
    free(blob);
    return 0;
}
