/* The devlog command: chooses one of its commands, or prints help. */
#include "cli/command.h"
#include "cli/say.h"

#include <devlog/level.h>

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct command *const commands[] = {
    &command_run,     &command_tail, &command_top,  &command_dump, &command_stats, &command_diff, &command_report,
    &command_inspect, &command_set,  &command_save, &command_ls,   &command_clean, &command_flags};
#define COMMAND_COUNT (sizeof commands / sizeof commands[0])

static const char about_sources[] = "A SOURCE is a pid, an archive, a ring, or a process's folder of rings. With no\n"
                                    "SOURCE, it reads the newest process, or all those of the newest `devlog run`.\n";

static void add_overview(struct buffer *help) {
    buffer_add_text(help, "devlog is a black box for CUDA kernels: it shows what they logged, and why they\n"
                          "died or hang.\n\nUsage: devlog COMMAND [OPTION...] [SOURCE...]\n\nCommands:\n");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        buffer_printf(help, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    buffer_printf(help,
                  "\nOptions:\n"
                  "  -h, --help      show this help; `devlog COMMAND --help` shows a command's\n"
                  "  -V, --version   show the version\n\n%s\n"
                  "Examples:\n"
                  "  devlog run -- python train.py   explain a crash from its first run\n"
                  "  devlog tail                     follow a program from a second shell\n"
                  "  devlog report                   ask why it died, or where it hangs\n\n"
                  "Exit status: 0 success, 1 failure, 2 wrong usage, 3 a damaged or cut file, and\n"
                  "4 runs that `devlog diff` finds to differ.\n",
                  about_sources);
}

static int print_help(const struct command *command) {
    struct buffer help = {0};
    if (command == NULL) {
        add_overview(&help);
        return output_and_free(&help);
    }
    buffer_printf(&help, "Usage: devlog %s%s%s%s\n\n%s\n", command->name, command->options != 0 ? " [OPTION...]" : "",
                  command->operands[0] != '\0' ? " " : "", command->operands, command->description);
    if (strstr(command->operands, "[SOURCE") != NULL)
        buffer_printf(&help, "%s\n", about_sources);
    buffer_add_text(&help, "Options:\n");
    options_add_help(&help, command);
    buffer_printf(&help, "\nExamples:\n%s", command->examples);
    return output_and_free(&help);
}

static const struct command *find_command(const char *name) {
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    say("there is no %s \"%s\"; `devlog --help` lists them", name[0] == '-' ? "option" : "command", name);
    return NULL;
}

static bool is_any(const char *word, const char *bare, const char *brief) {
    return strcmp(word + (strncmp(word, "--", 2) == 0 ? 2 : 0), bare) == 0 || strcmp(word, brief) == 0;
}

/* Sets up the commands that read logs. `devlog run` skips this, since its command would inherit the settings. */
static void prepare_to_read(void) {
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max; /* Reading a job takes a few descriptors for each rank. */
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

int main(int count, char **words) {
    struct buffer text = {0};
    if (count < 2) {
        add_overview(&text);
        write_buffer(STDERR_FILENO, &text);
        buffer_free(&text);
        return STATUS_USAGE;
    }
    if (is_any(words[1], "version", "-V")) {
        buffer_add_text(&text, "devlog " DEVLOG_VERSION "\n");
        return output_and_free(&text);
    }
    const bool wants_help = is_any(words[1], "help", "-h");
    if (wants_help && count == 2)
        return print_help(NULL);
    const struct command *command = find_command(words[wants_help ? 2 : 1]);
    if (command == NULL)
        return STATUS_USAGE;
    if (wants_help)
        return print_help(command);

    struct options options;
    struct problem problem;
    if (!options_parse(command, count - 1, words + 1, &options, &problem)) {
        say("%s; see `devlog %s --help`", problem.text, command->name);
        return STATUS_USAGE;
    }
    if (options_have(&options, OPTION_HELP))
        return print_help(command);
    if (command != &command_run)
        prepare_to_read();
    return command->run(&options);
}
