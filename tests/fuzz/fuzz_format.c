/* Any format, which is also the text that names the arguments, with any values. */
#include "exercise.h"

#define CHOICE_BYTES 96U

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static uint32_t body[DEVLOG_MAX_ENTRY_BYTES / 4];
    struct dice dice = {.bytes = bytes, .size = size < CHOICE_BYTES ? size : CHOICE_BYTES};
    char *format = strndup((const char *)bytes + dice.size, size - dice.size);
    struct ring *ring = sample_ring((int32_t)dice_below(&dice, 2) - 1);
    const enum devlog_site_kind kind = DEVLOG_SITE_LOG + dice_below(&dice, DEVLOG_SITE_NOTE);
    const struct site *site = kind != DEVLOG_SITE_MARK ? sample_any_site(ring, &dice, kind, format) : NULL;
    const struct entry entry = sample_any_entry(ring, site, &dice, body);
    exercise_entry(&entry);
    ring_close(ring);
    free(format);
    return 0;
}
