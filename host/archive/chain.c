/* Opens the parts of an archive as one sequence, while its writer may be adding and removing them. */
#include "archive/chain.h"

#include "ring/ring_set.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_links(struct chain_link *link) {
    for (struct chain_link *next; link != NULL; link = next) {
        next = link->next;
        close(link->fd);
        free(link);
    }
}

/* Puts the file at `path` in front of `*links`, if it is a part of the series from after `after` and before those.
 * Returns 0, or the errno of a failure that isn't the file's absence. */
static int prepend(struct chain_link **links, const struct series_path *path, uint64_t series, uint64_t after) {
    struct archive_part_head head;
    const int fd = series_open_part(path->text, &head);
    if (fd < 0)
        return errno == ENOENT || errno == ESTALE || errno == ENAMETOOLONG ? 0 : errno;
    const bool fits =
        head.series == series && head.number > after && (*links == NULL || head.number < (*links)->head.number);
    struct chain_link *link = fits ? malloc(sizeof *link) : NULL;
    if (link == NULL) {
        close(fd);
        return fits ? ENOMEM : 0;
    }
    *link = (struct chain_link){*links, fd, head, *path};
    *links = link;
    return 0;
}

/* The writer removes the oldest part first. So opening the newest first leaves no gap, whatever it does meanwhile. */
static int open_parts(const struct chain *chain, uint64_t series, uint64_t after, struct chain_link **links) {
    int error = prepend(links, &chain->stem, series, after);
    struct buffer numbers = {0};
    series_list(chain->stem.text, &numbers);
    for (size_t at = 0; error == 0 && at < numbers.size; at += sizeof(uint64_t)) {
        uint64_t number;
        memcpy(&number, numbers.bytes + at, sizeof number);
        const struct series_path path = series_part_path(chain->stem.text, number);
        if (number > after)
            error = prepend(links, &path, series, after);
    }
    error = error == 0 && numbers.failed ? ENOMEM : error;
    buffer_free(&numbers);
    return error;
}

/* The parts of a linked archive lie beside the link's target. */
static struct series_path find_stem(const char *path) {
    struct stat status;
    char target[PATH_MAX];
    return series_stem(lstat(path, &status) == 0 && S_ISLNK(status.st_mode) && realpath(path, target) ? target : path);
}

bool chain_open(struct chain *chain, int fd, const char *path, struct problem *problem) {
    struct chain_link *named = chain->first = calloc(1, sizeof *named);
    if (named == NULL) {
        close(fd);
        return problem_set(problem, "there is no memory to read %s", path);
    }
    named->fd = fd;
    (void)snprintf(named->path.text, sizeof named->path.text, "%s", path);
    if (!series_read_head(fd, &named->head)) {
        named->head = (struct archive_part_head){0};
        return true;
    }
    chain->stem = find_stem(path);
    struct chain_link *found = NULL;
    const int error = open_parts(chain, named->head.series, 0, &found);
    if (found != NULL) {
        close_links(named);
        chain->first = found;
    }
    if (error == 0)
        return true;
    chain_close(chain);
    return problem_set(problem, "can't open every part of %s: %s%s", path, strerror(error),
                       error == EMFILE ? "; raise `ulimit -n`" : "");
}

void chain_close(struct chain *chain) {
    close_links(chain->first);
    chain->first = NULL;
}

bool chain_extend(struct chain *chain) {
    struct chain_link *last = chain->first;
    if (last->head.series != 0)
        open_parts(chain, last->head.series, last->head.number, &last->next);
    return last->next != NULL;
}

void chain_advance(struct chain *chain) {
    struct chain_link *done = chain->first;
    chain->first = done->next;
    done->next = NULL;
    close_links(done);
}

bool chain_is_live(const struct chain *chain) {
    const struct chain_link *last = chain->first;
    while (last->next != NULL)
        last = last->next;
    /* A writer unlocks a part only after the next has taken the stem's name. So an unlocked part shows that it is dead
     * only if the stem is still that part afterwards. */
    bool live = ring_file_alive(last->fd);
    for (uint64_t unlocked = last->head.number; !live && last->head.series != 0;) {
        struct archive_part_head head;
        const int fd = series_open_part(chain->stem.text, &head);
        if (fd < 0)
            break;
        const bool is_later = head.series == last->head.series && head.number > unlocked;
        live = is_later && ring_file_alive(fd);
        close(fd);
        if (!is_later)
            break;
        unlocked = head.number;
    }
    return live;
}
