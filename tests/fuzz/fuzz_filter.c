/* Fuzzes the text of a filter and of `devlog set`, and a live process's reading of its mailbox. */
#include "base/statement_filter.h"
#include "check.h"
#include "ring/mailbox.h"

#include <devlog/detail/filter_layout.h>

/* A filter's own text must be read as the same filter, and must fit in an answer. */
static void check_filter(const struct statement_filter *filter, const char *name) {
    struct buffer text = {0};
    struct statement_filter again;
    struct problem problem;
    filter_add_text(&text, filter);
    REQUIRE(text.size < sizeof(((struct mailbox_letter *)NULL)->text) - sizeof "level=debug filter=");
    REQUIRE(filter_parse(buffer_text(&text), &again, &problem) && again.given == filter->given);
    REQUIRE(memcmp(again.ranges, filter->ranges, sizeof again.ranges) == 0);
    REQUIRE(strcmp(again.file, filter->file) == 0 && strcmp(again.kernel, filter->kernel) == 0);
    buffer_free(&text);

    /* The library shifts by a lane or a warp, and narrows the others to 32 bits. */
    for (enum filter_key key = 0; key < KEY_LAUNCH; ++key)
        REQUIRE(filter->ranges[key].first <= (key == KEY_LANE || key == KEY_WARP ? 31 : UINT32_MAX));
    REQUIRE(filter_shows_kernel(filter, name) || filter_has(filter, KEY_KERNEL));
    const char *slash = strrchr(filter->file, '/');
    REQUIRE((uint32_t)devlog_file_key(filter->file) == devlog_file_key(slash != NULL ? slash + 1 : filter->file));
}

static void check_text_of(const char *text) {
    struct setting_change change;
    struct statement_filter filter = {0};
    struct problem problem = {""};
    if (filter_parse(text, &filter, &problem))
        check_filter(&filter, text);
    else
        REQUIRE(filter.given == 0 && problem.text[0] != '\0');
    if (setting_change_parse(text, &change, &problem))
        check_filter(&change.filter, text);
}

/* The bytes are a request, which may have no NUL. It is taken once if it is sealed, and never if it is then spoiled. */
static void check_mailbox(const uint8_t *bytes, size_t size) {
    static struct ring_mailbox mailbox;
    struct mailbox_letter request;
    memset(&mailbox, bytes[0], sizeof mailbox);
    memcpy(mailbox.request.text, bytes, size < sizeof request.text ? size : sizeof request.text);
    REQUIRE(!mailbox_has_request(&mailbox, &request));
    mailbox.request.number = (uint32_t)size;
    mailbox.request.remark[0] = '\0';
    mailbox_seal(&mailbox.request);
    if (!mailbox_has_request(&mailbox, &request))
        return;
    check_text_of(request.text);
    ((uint8_t *)&mailbox.request)[size * bytes[size - 1] % sizeof request] ^= 1;
    REQUIRE(!mailbox_has_request(&mailbox, &(struct mailbox_letter){0}));
    mailbox.request = request;
    REQUIRE(mailbox_take(&mailbox, &request) && !mailbox_has_request(&mailbox, &request));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size == 0)
        return 0;
    char *text = strndup((const char *)bytes, size);
    check_text_of(text);
    free(text);
    check_mailbox(bytes, size);
    return 0;
}
