/* Writes entries to a file descriptor, as lines of text or of JSON. The live stream and the command both use it. */
#ifndef DEVLOG_RENDER_PRINTER_H
#define DEVLOG_RENDER_PRINTER_H

#include "base/pool.h"
#include "ring/entry.h"

enum progress_style {
    PROGRESS_EVERY_LINE, /* Every step gets a line, as in a dump. JSON always does this. */
    PROGRESS_OCCASIONAL, /* A bar gets a plain line now and then, and one when its round ends. */
    PROGRESS_BARS        /* Bars are drawn below the log, with their rate and the time left. */
};

struct printer_options {
    int fd;
    bool json;
    bool color;
    bool fold;          /* A warp's identical lines become one, with its threads' range. */
    bool label_process; /* Lines name their host, and their rank or pid. */
    bool label_device;
    enum progress_style progress;
    struct pool *pool;         /* Threads that share the rendering of large batches, or NULL. */
    void (*moved)(void *user); /* Called after each write that made headway, maybe on a worker. It may be NULL. */
    void *user;
};

/* Returns the options for text on `fd`, with colour, folding and bars if that is a terminal. Colour follows NO_COLOR
 * and TERM. */
struct printer_options printer_defaults(int fd);

struct printer;

/* Returns NULL if memory ran out. The printer belongs to one thread, and does not own the descriptor. */
struct printer *printer_open(const struct printer_options *options);
void printer_set_labels(struct printer *printer, bool process, bool device);

/* Writes the shown records, and blocks until they are out. Returns 0 or an errno. */
int printer_write(struct printer *printer, const struct entry *entries, size_t count);

/* Counts the shown records that have been written whole since the printer was opened. Lines about losses don't count,
 * and steps of a bar that were left out on purpose do. */
uint64_t printer_records_written(const struct printer *printer);

/* Call this now and then when there is nothing to write, so that a bar that was held back is drawn. */
void printer_idle(struct printer *printer);

/* Frees the printer, and leaves a terminal on a fresh line. */
void printer_close(struct printer *printer);

#endif
