/* Reads what /proc/PID/stat says of any process. */
#include "process/proc_stat.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* These are the numbers that proc(5) gives the fields. */
enum { FIELD_STATE = 3, FIELD_PARENT = 4, FIELD_START = 22, FIELD_BLOCKED = 32, FIELD_IGNORED = 33, FIELD_CAUGHT = 34 };

bool proc_stat_read(pid_t pid, struct proc_stat *stat) {
    /* The path is built from its end, since snprintf isn't safe in a signal handler. */
    char path[] = "/proc/0123456789/stat", text[1024];
    char *start = path + sizeof path - sizeof "/stat";
    for (uint32_t rest = (uint32_t)pid; rest != 0; rest /= 10)
        *--start = (char)('0' + rest % 10);
    start -= strlen("/proc/");
    memcpy(start, (char[]){'/', 'p', 'r', 'o', 'c', '/'}, strlen("/proc/"));
    const int fd = open(start, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';

    /* The second field is the program's name in brackets, which may itself hold spaces and brackets. */
    uint64_t fields[FIELD_CAUGHT + 1];
    const char *at = strrchr(text, ')');
    const bool is_stopped = at != NULL && at[1] == ' ' && (at[2] == 'T' || at[2] == 't');
    for (size_t field = FIELD_STATE; field <= FIELD_CAUGHT; ++field) {
        at = at != NULL ? strchr(at, ' ') : NULL;
        if (at == NULL)
            return false;
        fields[field] = strtoull(++at, NULL, 10);
    }
    *stat = (struct proc_stat){
        .parent = (pid_t)fields[FIELD_PARENT],
        .start_ticks = fields[FIELD_START],
        .diverted = (uint32_t)((fields[FIELD_BLOCKED] | fields[FIELD_IGNORED] | fields[FIELD_CAUGHT]) << 1),
        .is_stopped = is_stopped};
    return true;
}
