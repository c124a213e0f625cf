/* An application that takes the records of two shared libraries into its own logger, and changes the level. */
#include <devlog/devlog.h>

#include <stdio.h>

int alpha(int step);
int beta(int step);

static void own_logger(const devlog_record *const *records, size_t count, void *stream) {
    for (size_t i = 0; i < count; ++i) {
        char message[64];
        devlog_record_message(records[i], message, sizeof message);
        fprintf(stream, "[%d] %s\n", (int)devlog_record_level(records[i]), message);
    }
}

int main(void) {
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.callback = own_logger;
    options.user = stdout;
    if (devlog_start(&options) != DEVLOG_OK)
        return 1;

    const devlog_level levels[] = {DEVLOG_LEVEL_INFO, DEVLOG_LEVEL_DEBUG, DEVLOG_LEVEL_WARN};
    for (int step = 0; step < 3; ++step) {
        devlog_set_level(levels[step]);
        if (alpha(step) != 0 || beta(step) != 0)
            return 1;
    }
    return devlog_flush();
}
