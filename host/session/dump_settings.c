/* The driver's settings for core dumps: the user's own, and devlog's. */
#include "session/dump_settings.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "cuda/driver.h"
#include "process/process_dir.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* These are CUcoredumpSettings and CUCoredumpGenerationFlags, which older toolkits lack. */
enum { ON_EXCEPTION = 1, ON_TRIGGER = 4, DUMP_FILE = 5, TRIGGER_FILE = 6, FLAGS = 7 };
enum { SKIP_ABORT = 16, SKIP_ALL_MEMORY = 1 | 2 | 4 | 8 | 32 };

#define SETTING_BYTES 1024U

static char file_before[SETTING_BYTES];

static bool has_variable(const char *const *prefixes) {
    for (; *prefixes != NULL; ++prefixes) {
        for (char **variable = environ; variable != NULL && *variable != NULL; ++variable) {
            if (strncmp(*variable, *prefixes, strlen(*prefixes)) == 0)
                return true;
        }
    }
    return false;
}

static bool is_on(int setting) {
    bool on = false;
    return driver.get_dump_setting != NULL &&
           driver.get_dump_setting(setting, &on, &(size_t){sizeof on}) == CUDA_SUCCESS && on;
}

/* A variable overrides what devlog would set, even one that only turns dumps off or names their file. */
bool dump_settings_are_users(void) {
    return is_on(ON_EXCEPTION) || is_on(ON_TRIGGER) ||
           has_variable((const char *const[]){
               "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=", "CUDA_ENABLE_LIGHTWEIGHT_COREDUMP=",
               "CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION=", "CUDA_COREDUMP_FILE=", "CUDA_ENABLE_USER_TRIGGERED_COREDUMP=",
               "CUDA_COREDUMP_PIPE=", "CUDA_COREDUMP_GENERATION_FLAGS=", NULL});
}

bool dump_settings_belong_to_tool(void) {
    return has_variable((const char *const[]){"NV_SANITIZER_", "NV_COMPUTE_PROFILER_", "CUDBG_",
                                              "CUDA_DEVICE_WAITS_ON_EXCEPTION=1", NULL});
}

static bool has_context(void) {
    unsigned flags;
    int active = 0;
    for (CUdevice device = 0; active == 0 && driver.primary_state != NULL && device < 64 &&
                              driver.primary_state(device, &flags, &active) == CUDA_SUCCESS;)
        ++device;
    return active != 0;
}

static CUresult set_text(int setting, const char *text) {
    return driver.set_dump_setting(setting, (void *)text, &(size_t){strlen(text) + 1});
}

static CUresult set_switch(int setting, bool on) {
    return driver.set_dump_setting(setting, &on, &(size_t){sizeof on});
}

bool dump_settings_apply(const char *file, const char *trigger, bool ends_process, struct problem *problem) {
    if (driver.set_dump_setting == NULL || driver.get_dump_setting == NULL || driver.set_context_dump_setting == NULL)
        return problem_set(problem, "this driver can't be asked for core dumps; upgrade it");
    if (has_context())
        return problem_set(problem, "CUDA had made a context before devlog started; start devlog first");
    driver.get_dump_setting(DUMP_FILE, file_before, &(size_t){sizeof file_before - 1});
    unsigned flags = SKIP_ALL_MEMORY | (ends_process ? 0 : SKIP_ABORT);
    CUresult result = driver.set_dump_setting(FLAGS, &flags, &(size_t){sizeof flags});
    if (result == CUDA_SUCCESS)
        result = set_text(DUMP_FILE, file);
    if (result == CUDA_SUCCESS)
        result = set_switch(ON_EXCEPTION, true);
    if (result != CUDA_SUCCESS) {
        dump_settings_restore();
        return problem_set(problem, "the driver refused the settings for a light core dump (%s); upgrade it",
                           driver_error_name(result));
    }
    /* The driver gives a percent sign in a path a meaning of its own. */
    if (trigger != NULL && strchr(trigger, '%') == NULL && set_text(TRIGGER_FILE, trigger) == CUDA_SUCCESS)
        set_switch(ON_TRIGGER, true);
    return true;
}

void dump_settings_restore(void) {
    unsigned flags = 0;
    set_switch(ON_EXCEPTION, false);
    driver.set_dump_setting(FLAGS, &flags, &(size_t){sizeof flags});
    set_text(DUMP_FILE, file_before);
    /* These fail, harmlessly, unless a context is current. */
    driver.set_context_dump_setting(ON_EXCEPTION, &(bool){false}, &(size_t){sizeof(bool)});
    driver.set_context_dump_setting(FLAGS, &flags, &(size_t){sizeof flags});
    driver.set_context_dump_setting(DUMP_FILE, file_before, &(size_t){strlen(file_before) + 1});
}

static bool find_file(const char *name, char path[PATH_MAX]) {
    struct buffer pattern = {0};
    for (; *name != '\0'; ++name) {
        if (name[0] == '%' && name[1] == 'p')
            buffer_printf(&pattern, "%d", (int)getpid());
        else if (name[0] == '%' && (name[1] == 'h' || name[1] == 't'))
            buffer_add_char(&pattern, '*');
        else
            buffer_printf(&pattern, strchr("*?[\\", *name) != NULL ? "\\%c" : "%c", *name);
        name += name[0] == '%' && name[1] != '\0' && strchr("pht", name[1]) != NULL;
    }
    glob_t found = {0};
    glob(buffer_text(&pattern), 0, NULL, &found);
    size_t fresh = 0;
    for (size_t i = 0; i < found.gl_pathc; ++i) {
        struct stat file;
        if (stat(found.gl_pathv[i], &file) == 0 && S_ISREG(file.st_mode) &&
            file.st_mtim.tv_sec * NS_PER_S + file.st_mtim.tv_nsec >= process_dir_identity()->process_start_ns &&
            ++fresh == 1)
            (void)snprintf(path, PATH_MAX, "%s", found.gl_pathv[i]);
    }
    globfree(&found);
    buffer_free(&pattern);
    return fresh == 1;
}

bool dump_settings_find_users_file(char path[PATH_MAX]) {
    char set[SETTING_BYTES] = "";
    const char *name = getenv("CUDA_COREDUMP_FILE");
    if (name == NULL && driver.get_dump_setting != NULL)
        driver.get_dump_setting(DUMP_FILE, set, &(size_t){sizeof set - 1});
    if (name != NULL)
        return find_file(name, path);
    return (set[0] != '\0' && find_file(set, path)) || find_file("core_%t_%h_%p.nvcudmp", path) ||
           find_file("core.cuda.%h.%p", path);
}
