/* Reads the options and the environment. */
#include "session/options.h"

#include "archive/writer.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/notice.h"
#include "base/parse.h"
#include "cuda/build_variant.h"
#include "process/ring_dir.h"
#include "ring/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEVICE_RING_BYTES (UINT64_C(4) << 20)
#define HOST_RING_BYTES (UINT64_C(256) << 10)

/* Each of these functions changes `settings` only if the text is good. */
static bool read_output(const char *text, struct settings *settings, struct problem *problem) {
    static const devlog_output outputs[] = {DEVLOG_OUTPUT_TEXT, DEVLOG_OUTPUT_JSON, DEVLOG_OUTPUT_NONE,
                                            DEVLOG_OUTPUT_NONE};
    size_t index;
    if (!parse_choice(text, (const char *const[]){"text", "json", "none", "off", NULL}, &index, problem))
        return false;
    settings->output = outputs[index];
    return true;
}

static bool read_level(const char *text, struct settings *settings, struct problem *problem) {
    return parse_level(text, &settings->level, problem);
}

static bool read_on_full(const char *text, struct settings *settings, struct problem *problem) {
    size_t index;
    if (!parse_choice(text, (const char *const[]){"wait", "overwrite", NULL}, &index, problem))
        return false;
    settings->overwrite = index == 1;
    return true;
}

static bool read_inspect(const char *text, struct settings *settings, struct problem *problem) {
    bool on;
    if (!parse_switch(text, &on, problem))
        return false;
    settings->inspect = on ? DEVLOG_INSPECT_ON : DEVLOG_INSPECT_OFF;
    return true;
}

static bool read_marks(const char *text, struct settings *settings, struct problem *problem) {
    bool on;
    if (!parse_switch(text, &on, problem))
        return false;
    settings->marks_off = !on;
    return true;
}

static bool read_journal(const char *text, struct settings *settings, struct problem *problem) {
    size_t index;
    if (!parse_choice(text, (const char *const[]){"full", "light", NULL}, &index, problem))
        return false;
    if (index == 1 || settings->journal != DEVLOG_JOURNAL_DEFAULT)
        settings->journal = index == 1 ? DEVLOG_JOURNAL_LIGHT : DEVLOG_JOURNAL_FULL;
    return true;
}

static bool read_strict(const char *text, struct settings *settings, struct problem *problem) {
    return parse_switch(text, &settings->strict, problem);
}

static bool read_stall(const char *text, struct settings *settings, struct problem *problem) {
    return parse_duration(text, &settings->stall_ns, problem);
}

bool options_allow_filter(const struct settings *settings, const struct statement_filter *filter,
                          struct problem *problem) {
    return !filter_needs_launch(filter) || settings->journal != DEVLOG_JOURNAL_LIGHT ||
           problem_set(problem, "under a light journal a kernel can't tell its name or its launch; use file= in place "
                                "of kernel= and launch=, or run without --light");
}

const char *options_filter_caveat(const struct statement_filter *filter) {
    return filter_needs_launch(filter) && !build_variant_wrapped
               ? "kernel= and launch= know only the launches of DEVLOG_LAUNCH here, so no other kernel will log; to "
                 "know them all, use `devlog run`, or set DEVLOG_INSPECT=on"
               : "";
}

static bool read_filter(const char *text, struct settings *settings, struct problem *problem) {
    struct statement_filter filter;
    if (!filter_parse(text, &filter, problem) || !options_allow_filter(settings, &filter, problem))
        return false;
    settings->filter = filter;
    return true;
}

static bool read_ring_size(const char *text, struct settings *settings, struct problem *problem) {
    uint64_t bytes;
    if (!parse_bytes(text, &bytes, problem))
        return false;
    if (bytes < RING_MIN_BYTES || bytes > RING_MAX_BYTES)
        return problem_set(problem, "expected a size from 64K to 2G");
    settings->host_ring_bytes = settings->device_ring_bytes = UINT64_C(1) << (64 - __builtin_clzll(bytes - 1));
    settings->has_ring_size = true;
    return true;
}

static bool read_file_size(const char *text, struct settings *settings, struct problem *problem) {
    uint64_t bytes = 0;
    size_t index;
    if (!parse_choice(text, (const char *const[]){"off", "none", "unlimited", "0", NULL}, &index, problem) &&
        !parse_bytes(text, &bytes, problem))
        return false;
    if (bytes != 0 && bytes < ARCHIVE_MIN_LIMIT_BYTES)
        return problem_set(problem, "that is too small to rotate in; expected at least 64K, or off");
    settings->file_bytes = bytes;
    return true;
}

static bool read_file(const char *text, struct settings *settings, struct problem *problem) {
    struct buffer path = {0};
    char folder[PATH_MAX];
    if (*text != '/' && getcwd(folder, sizeof folder) != NULL)
        buffer_printf(&path, "%s/", folder);
    for (; *text != '\0'; ++text) {
        if (text[0] == '%' && (text[1] == 'p' || text[1] == 'r'))
            buffer_printf(&path, "%d", *++text == 'p' ? (int)getpid() : settings->rank >= 0 ? settings->rank : 0);
        else
            buffer_add_char(&path, text[0] == '%' && text[1] == '%' ? *text++ : *text);
    }
    const bool fits = path.size < sizeof settings->file;
    if (fits)
        (void)snprintf(settings->file, sizeof settings->file, "%s", buffer_text(&path));
    buffer_free(&path);
    return fits || problem_set(problem, "expected a path of less than %d bytes", PATH_MAX);
}

static int32_t read_rank(void) {
    /* The innermost launcher's variable comes first: torchrun under srun sets both its own variable and Slurm's. */
    static const char *const names[] = {"RANK",   "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "PMI_ID", "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
        const char *text = getenv(names[i]);
        uint64_t first;
        uint64_t last;
        struct problem ignored;
        if (text != NULL && parse_range(text, &first, &last, &ignored) && first == last && first <= INT32_MAX)
            return (int32_t)first;
    }
    return -1;
}

static bool is_blank(const char *text) {
    return text == NULL || text[strspn(text, " \t\r\n")] == '\0';
}

/* A caller's struct may be older and shorter than ours, or newer and longer if it leaves the new fields at zero. */
static bool copy_options(const devlog_options *options, devlog_options *copy) {
    *copy = (devlog_options){0};
    if (options == NULL)
        return true;
    if (options->size < sizeof options->size || options->size > 4096) {
        notice("devlog_start: options.size is %zu; begin with `devlog_options options = DEVLOG_OPTIONS_INIT`",
               options->size);
        return false;
    }
    for (size_t i = sizeof *copy; i < options->size; ++i) {
        if (((const char *)options)[i] != 0) {
            notice("devlog_start: the program sets an option that devlog %s doesn't have; upgrade the library",
                   DEVLOG_VERSION);
            return false;
        }
    }
    memcpy(copy, options, options->size < sizeof *copy ? options->size : sizeof *copy);
    return true;
}

bool options_ask_for_wrappers(const devlog_options *options) {
    struct settings settings = {0};
    if (options != NULL && options->size >= offsetof(devlog_options, journal) + sizeof options->journal) {
        settings.inspect = options->inspect;
        settings.journal = options->journal;
    }
    struct problem said_later;
    const char *inspect = getenv("DEVLOG_INSPECT");
    const char *journal = getenv("DEVLOG_JOURNAL");
    if (!is_blank(inspect))
        read_inspect(inspect, &settings, &said_later);
    if (!is_blank(journal))
        read_journal(journal, &settings, &said_later);
    return settings.inspect == DEVLOG_INSPECT_ON || settings.journal == DEVLOG_JOURNAL_FULL ||
           settings.journal == DEVLOG_JOURNAL_LIGHT;
}

int options_read(const devlog_options *options, struct settings *settings) {
    devlog_options given;
    if (!copy_options(options, &given))
        return DEVLOG_ERROR_VERSION;
    int status = DEVLOG_OK;
    if ((unsigned)given.output > DEVLOG_OUTPUT_NONE || (unsigned)given.on_full > DEVLOG_ON_FULL_OVERWRITE ||
        (unsigned)given.level > DEVLOG_LEVEL_OFF) {
        notice("devlog_start: output, level or on_full is not one of its constants in devlog.h; all three are ignored");
        given.output = DEVLOG_OUTPUT_DEFAULT;
        given.on_full = DEVLOG_ON_FULL_WAIT;
        given.level = DEVLOG_LEVEL_DEFAULT;
        status = DEVLOG_ERROR_SETTING;
    }
    if ((unsigned)given.inspect > DEVLOG_INSPECT_OFF || (unsigned)given.journal > DEVLOG_JOURNAL_LIGHT) {
        notice("devlog_start: inspect or journal is not one of its constants in devlog.h; both are ignored");
        given.inspect = DEVLOG_INSPECT_DEFAULT;
        given.journal = DEVLOG_JOURNAL_DEFAULT;
        status = DEVLOG_ERROR_SETTING;
    }
    const devlog_output usual_output = given.callback != NULL ? DEVLOG_OUTPUT_NONE : DEVLOG_OUTPUT_TEXT;
    *settings = (struct settings){.output = given.output != DEVLOG_OUTPUT_DEFAULT ? given.output : usual_output,
                                  .level = given.level != DEVLOG_LEVEL_DEFAULT ? given.level : DEVLOG_LEVEL_INFO,
                                  .inspect = given.inspect,
                                  .journal = given.journal,
                                  .overwrite = given.on_full == DEVLOG_ON_FULL_OVERWRITE,
                                  .stall_ns = given.stall_ms * NS_PER_MS,
                                  .device_ring_bytes = DEVICE_RING_BYTES,
                                  .host_ring_bytes = HOST_RING_BYTES,
                                  .rank = read_rank(),
                                  .callback = given.callback,
                                  .user = given.user};
    ring_dir_choose(given.dir, settings->dir);

    char ring_bytes[24];
    (void)snprintf(ring_bytes, sizeof ring_bytes, "%zu", given.ring_bytes);
    char file_bytes[24];
    (void)snprintf(file_bytes, sizeof file_bytes, "%" PRIu64, given.file_bytes);
    const struct {
        const char *name;
        const char *text;
        bool (*read)(const char *text, struct settings *settings, struct problem *problem);
    } sources[] = {{"options.ring_bytes", given.ring_bytes != 0 ? ring_bytes : NULL, read_ring_size},
                   {"options.file", given.file, read_file},
                   {"options.file_bytes", file_bytes, read_file_size},
                   {"DEVLOG_FILE_SIZE", getenv("DEVLOG_FILE_SIZE"), read_file_size},
                   {"DEVLOG_OUTPUT", getenv("DEVLOG_OUTPUT"), read_output},
                   {"DEVLOG_LEVEL", getenv("DEVLOG_LEVEL"), read_level},
                   {"DEVLOG_ON_FULL", getenv("DEVLOG_ON_FULL"), read_on_full},
                   {"DEVLOG_INSPECT", getenv("DEVLOG_INSPECT"), read_inspect},
                   {"DEVLOG_JOURNAL", getenv("DEVLOG_JOURNAL"), read_journal},
                   {"DEVLOG_STRICT", getenv("DEVLOG_STRICT"), read_strict},
                   {"DEVLOG_MARKS", getenv("DEVLOG_MARKS"), read_marks},
                   {"DEVLOG_STALL", getenv("DEVLOG_STALL"), read_stall},
                   {"DEVLOG_RING_SIZE", getenv("DEVLOG_RING_SIZE"), read_ring_size},
                   {"options.filter", given.filter, read_filter}, /* The journal must be known by now. */
                   {"DEVLOG_FILTER", getenv("DEVLOG_FILTER"), read_filter},
                   {"DEVLOG_FILE", getenv("DEVLOG_FILE"), read_file}};
    for (size_t i = 0; i < sizeof sources / sizeof *sources; ++i) {
        struct problem problem;
        if (!is_blank(sources[i].text) && !sources[i].read(sources[i].text, settings, &problem)) {
            notice("%s=%.200s is ignored: %s", sources[i].name, sources[i].text, problem.text);
            status = DEVLOG_ERROR_SETTING;
        }
    }
    const char *caveat = options_filter_caveat(&settings->filter);
    if (*caveat != '\0')
        notice("%s", caveat);
    return status;
}
