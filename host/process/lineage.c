/* Says which process this is across an exec, and which family of processes it belongs to. */
#include "process/lineage.h"

#include "base/environment.h"
#include "base/hash.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PARENT_FIELD 4      /* The fields of /proc/PID/stat, numbered as in proc(5). */
#define START_TIME_FIELD 22 /* It counts clock ticks since the boot. */
#define MOST_ANCESTORS 64

static FILE *open_proc_file(long pid, const char *name) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%ld/%s", pid, name);
    return fopen(path, "re");
}

/* Returns a process's incarnation and sets `parent`, or returns 0. */
static uint64_t read_process(long pid, long *parent) {
    char line[1024] = "";
    FILE *file = open_proc_file(pid, "stat");
    if (file == NULL)
        return 0;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    (void)fclose(file);
    /* The second field is the command in brackets, which may hold anything. */
    const char *space = strrchr(line, ')');
    for (int field = 3; space != NULL && field <= START_TIME_FIELD; ++field) {
        space = strchr(space + 1, ' ');
        if (space != NULL && field == PARENT_FIELD)
            *parent = strtol(space, NULL, 10);
    }
    if (space == NULL)
        return 0;
    /* Containers that share a ring folder can have the same pid at the same tick. */
    struct stat pid_namespace = {0};
    stat("/proc/self/ns/pid", &pid_namespace);
    return hash_text((uint64_t)pid << 32 ^ pid_namespace.st_ino, space, strcspn(space + 1, " ") + 1);
}

static bool has_devlog_loaded(long pid) {
    FILE *maps = open_proc_file(pid, "maps");
    if (maps == NULL)
        return false;
    char *line = NULL;
    size_t room = 0;
    bool found = false;
    while (!found && getline(&line, &room, maps) > 0)
        found = strstr(line, "/libdevlog.so") != NULL || strstr(line, "/" PRELOAD_FILE_NAME) != NULL;
    free(line);
    (void)fclose(maps);
    return found;
}

uint64_t lineage_incarnation_of(long pid) {
    long parent;
    return read_process(pid, &parent);
}

uint64_t lineage_own_incarnation(void) {
    return lineage_incarnation_of(getpid());
}

uint64_t lineage_find_root(void) {
    long pid = 0;
    uint64_t root = read_process(getpid(), &pid);
    for (int depth = 0; root != 0 && pid > 0 && depth < MOST_ANCESTORS; ++depth) {
        long parent = 0;
        const uint64_t incarnation = read_process(pid, &parent);
        if (incarnation != 0 && has_devlog_loaded(pid))
            root = incarnation;
        pid = parent;
    }
    return root;
}
