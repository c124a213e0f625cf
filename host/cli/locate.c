/* Finds the libraries and headers that belong to this command, in a build tree or an installed one. */
#include "cli/locate.h"

#include "base/buffer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SOURCE_NOTE ".devlog-source" /* Only a build tree has this file. It holds the source's path. */

struct tree {
    char bin[PATH_MAX];
    char source[PATH_MAX]; /* The source tree, or empty if the command is installed. */
};

static bool find_tree(struct tree *tree, struct problem *problem) {
    *tree = (struct tree){0};
    if (realpath("/proc/self/exe", tree->bin) == NULL)
        return problem_set(problem, "can't tell where devlog is installed: /proc/self/exe: %s", strerror(errno));
    *strrchr(tree->bin, '/') = '\0';
    char path[PATH_MAX + sizeof SOURCE_NOTE];
    (void)snprintf(path, sizeof path, "%s/" SOURCE_NOTE, tree->bin);
    FILE *note = fopen(path, "re");
    if (note != NULL) {
        tree->source[fread(tree->source, 1, sizeof tree->source - 1, note)] = '\0';
        (void)fclose(note);
    }
    return true;
}

static bool find_in(const char *base, const char *relative, const char *file, char folder[PATH_MAX],
                    struct problem *problem) {
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", base, relative);
    bool found = realpath(buffer_text(&path), folder) != NULL;
    buffer_printf(&path, "/%s", file);
    found = found && access(buffer_text(&path), R_OK) == 0;
    if (!found)
        problem_set(problem, "can't find %s; build and install devlog with its library, which needs the CUDA Toolkit",
                    buffer_text(&path));
    buffer_free(&path);
    return found;
}

bool locate_library(const char *file, char folder[PATH_MAX], struct problem *problem) {
    struct tree tree;
    if (!find_tree(&tree, problem))
        return false;
    const char *relative = BIN_TO_LIB;
    if (tree.source[0] != '\0')
        relative = "../lib";
    return find_in(tree.bin, relative, file, folder, problem);
}

bool locate_header(const char *file, char folder[PATH_MAX], struct problem *problem) {
    struct tree tree;
    if (!find_tree(&tree, problem))
        return false;
    return tree.source[0] != '\0' ? find_in(tree.source, ".", file, folder, problem)
                                  : find_in(tree.bin, BIN_TO_INCLUDE, file, folder, problem);
}
