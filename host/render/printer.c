/* Writes entries to a file descriptor. A run of entries is cut into slices, which workers render in parallel and
 * write in turn. */
#include "render/printer.h"

#include "base/clock.h"
#include "render/bars.h"
#include "render/json.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUN_ENTRIES 8192U
#define SLICE_BYTES (256U << 10) /* A slice whose text is longer than this is written in parts. */
#define TEXT_SLICE_RECORDS 2048U
#define JSON_SLICE_RECORDS 512U
#define LARGE_BODY_BYTES 64U /* Each so many bytes of arrays fill a slice as one more record would. */
#define TURN_SPINS 2000      /* Workers spin for a turn at a file, as a write is quicker than waking a thread. */
#define REDRAW_NS (100 * NS_PER_MS)

/* The status line is one line, and leaves the cursor past the right margin. So what anyone else prints starts a line of
 * its own, and since the cursor never moves up, no line of theirs is erased. */
#define STATUS_ERASE "\r\033[K"
#define STATUS_END "\033[K\033[999C "

struct worker {
    _Alignas(128) struct buffer buffer; /* Each has its own cache line, since its size changes all the time. */
};

struct printer {
    struct worker workers[POOL_MAX_THREADS];
    struct printer_options options;
    struct text_style style;
    bool shared; /* The output is a pipe, socket or terminal, where another process can split a long write. */
    struct bars bars;
    bool status_shown;
    int64_t status_ns;

    const struct entry *run[RUN_ENTRIES];
    uint16_t slice_starts[RUN_ENTRIES + 1];
    size_t slice_count;
    atomic_size_t next_slice;
    atomic_size_t turn; /* The index of the slice that may be written now. */
    size_t slices_out;  /* How many slices are wholly written. Only the worker whose turn it is changes this. */
    size_t lines_out;   /* How many lines of the slice after those are written. The same worker changes this. */
    uint64_t records_written;
    atomic_int error;
    pthread_mutex_t mutex;
    pthread_cond_t turned;
};

struct printer_options printer_defaults(int fd) {
    const char *term = getenv("TERM"), *no_color = getenv("NO_COLOR");
    const bool terminal = isatty(fd) == 1, capable = terminal && (term == NULL || strcmp(term, "dumb") != 0);
    return (struct printer_options){.fd = fd,
                                    .color = capable && (no_color == NULL || no_color[0] == '\0'),
                                    .fold = terminal,
                                    .progress = capable ? PROGRESS_BARS : PROGRESS_OCCASIONAL};
}

struct printer *printer_open(const struct printer_options *options) {
    struct printer *printer = aligned_alloc(_Alignof(struct printer), sizeof *printer);
    if (printer == NULL)
        return NULL;
    memset(printer, 0, sizeof *printer);
    printer->options = *options;
    printer->style = (struct text_style){.color = options->color,
                                         .fold = options->fold,
                                         .label_process = options->label_process,
                                         .label_device = options->label_device};
    if (options->json)
        printer->options.progress = PROGRESS_EVERY_LINE;
    struct stat status;
    printer->shared = fstat(options->fd, &status) != 0 || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
                      isatty(options->fd) == 1;
    pthread_mutex_init(&printer->mutex, NULL);
    pthread_cond_init(&printer->turned, NULL);
    return printer;
}

void printer_set_labels(struct printer *printer, bool process, bool device) {
    printer->style.label_process = process;
    printer->style.label_device = device;
}

/* Returns the size of as many whole lines as a pipe takes atomically, or of the first line if that is longer. */
static size_t piece_size(const char *bytes, size_t size) {
    if (size <= PIPE_BUF)
        return size;
    const char *end = memrchr(bytes, '\n', PIPE_BUF);
    if (end == NULL)
        end = memchr(bytes, '\n', size);
    return end != NULL ? (size_t)(end + 1 - bytes) : size;
}

/* Writes a buffer and empties it, or only empties it after an error. Returns how many bytes it wrote. */
static size_t send_buffer(struct printer *printer, struct buffer *buffer) {
    const struct printer_options *options = &printer->options;
    if (buffer->failed) {
        printer->error = ENOMEM;
        buffer_free(buffer);
    }
    size_t done = 0;
    while (done < buffer->size && printer->error == 0) {
        const char *bytes = buffer->bytes + done;
        const size_t left = buffer->size - done;
        const ssize_t written = write(options->fd, bytes, printer->shared ? piece_size(bytes, left) : left);
        if (written > 0) {
            done += (size_t)written;
            if (options->moved != NULL)
                options->moved(options->user);
        } else if (written < 0 && errno == EAGAIN) {
            poll(&(struct pollfd){.fd = options->fd, .events = POLLOUT}, 1, -1);
        } else if (written == 0 || errno != EINTR) {
            printer->error = written == 0 ? EIO : errno;
        }
    }
    buffer->size = 0;
    return done;
}

/* Waits for the slice's turn, and writes the part of it that is in the buffer. */
static void send_in_turn(struct printer *printer, struct buffer *buffer, size_t slice, bool last_part) {
    for (int spins = printer->shared ? 0 : TURN_SPINS; spins > 0 && printer->turn != slice; --spins)
        sched_yield();
    if (printer->turn != slice) {
        pthread_mutex_lock(&printer->mutex);
        while (printer->turn != slice)
            pthread_cond_wait(&printer->turned, &printer->mutex);
        pthread_mutex_unlock(&printer->mutex);
    }
    const size_t size = buffer->size, sent = send_buffer(printer, buffer);
    if (last_part && printer->error == 0) {
        printer->slices_out = slice + 1;
        printer->lines_out = 0;
        return;
    }
    /* A tile counts as one line, which ends with its last row. */
    for (size_t i = 0; i < sent; ++i)
        printer->lines_out += buffer->bytes[i] == '\n' && (i + 1 == size || buffer->bytes[i + 1] != ' ');
}

static void end_turn(struct printer *printer) {
    pthread_mutex_lock(&printer->mutex);
    ++printer->turn;
    pthread_cond_broadcast(&printer->turned);
    pthread_mutex_unlock(&printer->mutex);
}

/* Adds the entry's records until the buffer is full, and returns the lanes that it has not added. */
static uint32_t add_json_lines(struct buffer *buffer, const struct entry *entry) {
    if (entry->site == NULL) {
        json_add_record(buffer, &(struct devlog_record){entry, 0, 0});
        buffer_add_char(buffer, '\n');
        return 0;
    }
    uint32_t left = entry->shown;
    for (struct devlog_record record = records_of(entry); buffer->size < SLICE_BYTES && record_next(&record);) {
        json_add_record(buffer, &record);
        buffer_add_char(buffer, '\n');
        left &= left - 1;
    }
    return left;
}

/* Slices are taken in order, and only by threads that are running, so the one whose turn it is never waits. */
static void print_slices(void *context, size_t worker) {
    struct printer *printer = context;
    struct buffer *buffer = &printer->workers[worker].buffer;
    for (size_t slice; (slice = printer->next_slice++) < printer->slice_count; end_turn(printer)) {
        for (size_t i = printer->slice_starts[slice]; i < printer->slice_starts[slice + 1]; ++i) {
            struct entry rest = *printer->run[i];
            do {
                rest.shown = printer->options.json ? add_json_lines(buffer, &rest)
                                                   : text_add_some(buffer, &rest, &printer->style, SLICE_BYTES);
                if (buffer->size >= SLICE_BYTES)
                    send_in_turn(printer, buffer, slice, false);
            } while (rest.shown != 0);
        }
        send_in_turn(printer, buffer, slice, true);
    }
}

static bool prints(struct printer *printer, const struct entry *entry) {
    const enum progress_style style = printer->options.progress;
    if (entry->site == NULL)
        return true;
    return entry->shown != 0 && (entry->site->kind != DEVLOG_SITE_PROGRESS || style == PROGRESS_EVERY_LINE ||
                                 bars_note(&printer->bars, entry, &printer->style, style == PROGRESS_BARS));
}

static size_t shown_records(const struct entry *entry) {
    return entry->site != NULL ? (size_t)__builtin_popcount(entry->shown) : 0;
}

/* How much of a slice an entry fills, in records. A lone record counts for more if it holds large arrays. */
static size_t slice_share(const struct entry *entry) {
    if (entry->site == NULL)
        return 1;
    return entry->count > 1 ? shown_records(entry) : 1 + entry->body_bytes / LARGE_BODY_BYTES;
}

/* After a failed write, counts the records of the run whose lines are not wholly out. Each line counts as one record,
 * so folded lines make this an upper bound. */
static uint64_t count_unwritten(const struct printer *printer) {
    uint64_t count = 0;
    size_t lines = printer->lines_out;
    for (size_t i = printer->slice_starts[printer->slices_out]; i < printer->slice_starts[printer->slice_count]; ++i) {
        const size_t records = shown_records(printer->run[i]), own_lines = printer->run[i]->site != NULL ? records : 1;
        count += records > lines ? records - lines : 0;
        lines -= own_lines < lines ? own_lines : lines;
    }
    return count;
}

static void print_run(struct printer *printer, const struct entry *entries, size_t count) {
    const size_t slice_records = printer->options.json ? JSON_SLICE_RECORDS : TEXT_SLICE_RECORDS;
    size_t records = slice_records, slices = 0;
    uint16_t kept = 0;
    for (const struct entry *entry = entries; entry < entries + count; ++entry) {
        printer->records_written += shown_records(entry);
        if (!prints(printer, entry))
            continue;
        if (records >= slice_records) {
            printer->slice_starts[slices++] = kept;
            records = 0;
        }
        records += slice_share(entry);
        printer->run[kept++] = entry;
    }
    if (slices == 0)
        return;
    if (printer->status_shown) {
        buffer_add_text(&printer->workers[0].buffer, STATUS_ERASE);
        send_buffer(printer, &printer->workers[0].buffer);
        printer->status_shown = false;
        printer->bars.changed = true;
        printer->status_ns = 0; /* The status line is redrawn at once, or it would flicker. */
    }
    printer->slice_starts[slices] = kept;
    printer->slice_count = slices;
    printer->next_slice = 0;
    printer->turn = 0;
    printer->slices_out = printer->lines_out = 0;
    const size_t width = pool_width(printer->options.pool);
    pool_run(slices > 1 ? printer->options.pool : NULL, slices < width ? slices : width, print_slices, printer);
    printer->records_written -= count_unwritten(printer);
}

uint64_t printer_records_written(const struct printer *printer) {
    return printer->records_written;
}

static void draw_status(struct printer *printer, const char *ending) {
    struct buffer *buffer = &printer->workers[0].buffer;
    struct winsize window;
    const bool sized = ioctl(printer->options.fd, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    buffer_add_char(buffer, '\r');
    bars_add_status(&printer->bars, buffer, (sized ? window.ws_col : 80U) - 1);
    const bool any = buffer->size > 1;
    buffer->size = any ? buffer->size : 0;
    buffer_add_text(buffer, any ? ending : printer->status_shown ? STATUS_ERASE : "");
    send_buffer(printer, buffer);
    printer->status_shown = any;
    printer->status_ns = clock_steady_ns();
}

void printer_idle(struct printer *printer) {
    if (printer->bars.changed && clock_steady_ns() - printer->status_ns >= REDRAW_NS)
        draw_status(printer, STATUS_END);
}

int printer_write(struct printer *printer, const struct entry *entries, size_t count) {
    printer->error = 0;
    for (size_t done = 0; done < count && printer->error == 0; done += RUN_ENTRIES)
        print_run(printer, entries + done, count - done < RUN_ENTRIES ? count - done : RUN_ENTRIES);
    printer_idle(printer);
    return printer->error;
}

void printer_close(struct printer *printer) {
    if (printer == NULL)
        return;
    if (printer->status_shown || printer->bars.changed)
        draw_status(printer, "\033[K\n");
    for (size_t i = 0; i < POOL_MAX_THREADS; ++i)
        buffer_free(&printer->workers[i].buffer);
    pthread_cond_destroy(&printer->turned);
    pthread_mutex_destroy(&printer->mutex);
    free(printer);
}
