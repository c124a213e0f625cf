/* Writes entries to a file descriptor, as lines of text or of JSON. The live stream and the command both use it. */
#ifndef DEVLOG_RENDER_PRINTER_H
#define DEVLOG_RENDER_PRINTER_H

#include "base/pool.h"
#include "ring/entry.h"

enum progress_style {
    PROGRESS_EVERY_LINE, /* For a dump. JSON always has every record. */
    PROGRESS_OCCASIONAL, /* A plain line now and then, and one when a round ends. */
    PROGRESS_BARS        /* Bars with rate and time left, redrawn below the log. */
};

struct printer_options {
    int fd;
    bool json;
    bool color;
    bool fold;          /* A warp's identical lines become one, with its threads' range. */
    bool label_process; /* Lines name their host, and their rank or pid. */
    bool label_device;
    enum progress_style progress;
    struct pool *pool;         /* For large batches. It may be NULL. */
    void (*moved)(void *user); /* Called after each write that made headway, maybe on a worker. It may be NULL. */
    void *user;
};

/* Text on `fd`, with colour, folding and bars if that is a terminal. Colour follows NO_COLOR and TERM. */
struct printer_options printer_defaults(int fd);

struct printer;

/* NULL if memory ran out. It belongs to one thread. */
struct printer *printer_open(const struct printer_options *options);
void printer_set_labels(struct printer *printer, bool process, bool device);

/* Writes the shown records, and blocks until they are out. Returns 0 or an errno. */
int printer_write(struct printer *printer, const struct entry *entries, size_t count);

/* Call it now and then when there is nothing to write, so that a bar that was held back is drawn. */
void printer_idle(struct printer *printer);

/* Leaves the terminal on a fresh line. */
void printer_close(struct printer *printer);

#endif
