/* A file that the library keeps open inside the user's process, where the program may close any descriptor and reuse
 * its number.
 *
 * Never store the descriptor: ask own_file_fd for it before each use. An own_file is for one thread at a time, and
 * one that is all zeros is closed. */
#ifndef DEVLOG_BASE_OWN_FILE_H
#define DEVLOG_BASE_OWN_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct own_file {
    char *path; /* Absolute, so that a chdir doesn't matter. NULL while the file is closed. */
    int fd;     /* The number that the file last had, which may be the program's by now. */
    int flags;  /* The flags with which it is opened again. */
    dev_t device;
    ino_t inode;
    bool locked;
    _Atomic(void *) *lock_mapping; /* Where the mapping that keeps the lock is listed, or NULL. */
};

/* Takes over `fd`, an open file or folder, and moves it to a high number, which the program's own files are unlikely
 * to reach. `path` is where the file will be found from now on. On failure it closes `fd` and sets errno. An `fd` of
 * -1 fails and leaves errno alone, so the result of open can be passed straight in. */
bool own_file_adopt(struct own_file *file, int fd, const char *path);

static inline bool own_file_is_open(const struct own_file *file) {
    return file->path != NULL;
}

/* Returns a descriptor that refers to the file now. If the program has closed the last one, the file is opened again,
 * at offset 0, so write with pwrite or O_APPEND. Returns -1 with errno set if the file is closed (EBADF), if its path
 * now leads to another file (ESTALE), or if it can't be opened. */
int own_file_fd(struct own_file *file);

/* Takes a write lock (F_OFD_SETLK) on the whole file, which must be open for reading and writing. The lock lasts until
 * own_file_close, an exec or the process's end. A mapping keeps it, whatever descriptors the program closes. Any other
 * mapping made through this descriptor would keep the lock too, so map the file through another. Returns 0 or an errno,
 * which is EAGAIN or EACCES if somebody else has the lock. It doesn't block. */
int own_file_lock(struct own_file *file);

/* Makes every lock, present and future, rest on its descriptor alone. Call it once the process uses the CUDA driver:
 * a child that inherits the driver's descriptors keeps a dead process's mappings, and so would keep its locks. Any
 * thread may call it. */
void own_file_drop_lock_mappings(void);

/* Takes the file's lock again if no mapping keeps it, since the program may have closed the descriptor. */
void own_file_keep_lock(struct own_file *file);

/* Gives up the lock, and closes the descriptor if it is still the file's. A forked child may call it, and the parent
 * then keeps its lock. Returns 0 or the errno of close. A second call does nothing. */
int own_file_close(struct own_file *file);

#endif
