/* Holds the rings of one process, and tells whether that process is alive. */
#include "ring/ring_set.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void process_init(struct process *process, const char *path) {
    *process = (struct process){.folder_fd = -1};
    (void)snprintf(process->path, sizeof process->path, "%s", path);
}

bool process_add(struct process *process, struct ring *ring) {
    struct ring **rings = reallocarray(process->rings, process->ring_count + 1, sizeof(struct ring *));
    if (rings == NULL) {
        ring_close(ring);
        return false;
    }
    process->rings = rings;
    rings[process->ring_count++] = ring;
    return true;
}

bool ring_file_alive(int fd) {
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void process_close(struct process *process) {
    for (size_t i = 0; i < process->ring_count; ++i)
        ring_close(process->rings[i]);
    free(process->rings);
    if (process->folder_fd >= 0)
        close(process->folder_fd);
    process->rings = NULL;
    process->ring_count = 0;
    process->folder_fd = -1;
}
