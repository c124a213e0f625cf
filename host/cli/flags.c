/* devlog flags: prints what a compiler needs to build against this copy of devlog. */
#include "cli/command.h"
#include "cli/locate.h"
#include "cli/say.h"

static int print_flags(const struct options *options) {
    const bool both = options_have(options, OPTION_CFLAGS) == options_have(options, OPTION_LIBS);
    const bool compiling = both || options_have(options, OPTION_CFLAGS);
    const bool linking = both || options_have(options, OPTION_LIBS);
    char headers[PATH_MAX], libraries[PATH_MAX];
    struct problem problem;
    if ((compiling && !locate_header("devlog/devlog.cuh", headers, &problem)) ||
        (linking && !locate_library("libdevlog.so", libraries, &problem)))
        return say_problem(&problem);

    struct buffer flags = {0};
    if (compiling)
        buffer_printf(&flags, "-I%s%s", headers, linking ? " " : "");
    /* nvcc knows -Xlinker, but not -Wl. Statements name no symbol of the library, so --as-needed would drop it. */
    if (linking)
        buffer_printf(&flags,
                      "-L%s -Xlinker -rpath -Xlinker %s "
                      "-Xlinker --push-state -Xlinker --no-as-needed -Xlinker -ldevlog -Xlinker --pop-state -ldl",
                      libraries, libraries);
    buffer_add_char(&flags, '\n');
    return output_and_free(&flags);
}

const struct command command_flags = {
    .name = "flags",
    .operands = "",
    .options = OPTION_BIT(OPTION_CFLAGS) | OPTION_BIT(OPTION_LIBS),
    .summary = "print the flags for compiling and linking",
    .description = "Prints the flags that nvcc, gcc and clang need for this copy of devlog: by\n"
                   "default both kinds. A program that runs under `devlog run` needs no --libs.\n",
    .examples = "  nvcc -arch=native app.cu $(devlog flags)\n"
                "  nvcc -arch=native $(devlog flags --cflags) app.cu && devlog run -- ./a.out\n",
    .run = print_flags,
};
