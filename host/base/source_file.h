/* Shortens the path of a source file for a line of text. */
#ifndef DEVLOG_BASE_SOURCE_FILE_H
#define DEVLOG_BASE_SOURCE_FILE_H

#include <string.h>

/* Returns the file's name without its folders. CuPy and torch.compile generate files that they name by a hash, which
 * tells nobody anything, so for such a file this returns `instead`. */
static inline const char *source_file_name(const char *path, const char *instead) {
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    const size_t letters = strspn(name, "0123456789abcdefghijklmnopqrstuvwxyz");
    return letters >= 32 && name[letters] == '.' && strcspn(name, "0123456789") < letters ? instead : name;
}

#endif
