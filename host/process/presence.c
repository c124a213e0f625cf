/* Lets processes show each other that they are present in the ring folder. A presence is a shared lock on one byte of
 * the folder, chosen by a hash, so it leaves no file and ends with its holder. */
#include "process/presence.h"

#include "base/clock.h"
#include "base/hash.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define YOUTH_NS (250 * NS_PER_MS)

static struct flock lock_for(enum presence presence, const char *job, short type) {
    return (struct flock){.l_type = type, .l_start = (off_t)(hash_text(presence, job, strlen(job)) >> 2), .l_len = 1};
}

void presence_show(int folder_fd, enum presence presence, const char *job, bool shown) {
    struct flock lock = lock_for(presence, job, shown ? F_RDLCK : F_UNLCK);
    fcntl(folder_fd, F_OFD_SETLK, &lock);
}

bool presence_is_shown(int folder_fd, enum presence presence, const char *job) {
    struct flock lock = lock_for(presence, job, F_WRLCK);
    return fcntl(folder_fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void presence_await_readers(int folder_fd, const char *job, int64_t start_ns) {
    while (llabs(clock_wall_ns() - start_ns) < YOUTH_NS &&
           (presence_is_shown(folder_fd, PRESENCE_READING, "") || presence_is_shown(folder_fd, PRESENCE_READING, job)))
        clock_sleep_ns(NS_PER_MS);
}
