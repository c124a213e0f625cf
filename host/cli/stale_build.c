/* Warns of a stale build: a user who expects records has run a program that has no statements. */
#include "cli/stale_build.h"

#include "base/parse.h"
#include "cli/say.h"

#include <stdlib.h>

bool stale_build_records_are_asked_for(void) {
    const char *level = getenv("DEVLOG_LEVEL"), *output = getenv("DEVLOG_OUTPUT"), *filter = getenv("DEVLOG_FILTER");
    struct problem ignored;
    devlog_level least = DEVLOG_LEVEL_DEFAULT;
    size_t format;
    if (level != NULL && parse_level(level, &least, &ignored))
        return least != DEVLOG_LEVEL_OFF;
    return (output != NULL && parse_choice(output, (const char *const[]){"text", "json", NULL}, &format, &ignored)) ||
           (filter != NULL && filter[strspn(filter, " \t\r\n")] != '\0');
}

void stale_build_warn(struct merge *merge) {
    bool used_gpu = false;
    for (size_t i = 0; i < merge->count; i++) {
        const struct process *process = source_process(merge->sources[i]);
        /* Only the host's ring counts the modules, so nothing is known without it. */
        if (process->ring_count == 0 || process->damaged || process->rings[0]->identity.device >= 0 ||
            process->rings[0]->header->state.modules != 0)
            return;
        used_gpu |= process->ring_count > 1;
    }
    if (used_gpu)
        say("saw no module with devlog statements; if you added some, a stale build is being loaded");
}
