/* The printer on a file, a pipe and a terminal. */
#include "base/clock.h"
#include "fixture.h"
#include "render/json.h"
#include "render/printer.h"
#include "render/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

static void print_log(struct fixture *fixture, struct printer_options options) {
    options.pool = fixture->pool;
    struct printer *printer = printer_open(&options);
    assert_int_equal(printer_write(printer, fixture->log, fixture->log_count), 0);
    printer_close(printer);
    close(options.fd);
}

static void assert_is_the_log(struct fixture *fixture, struct buffer *got, bool json) {
    for (const struct entry *entry = fixture->log; entry < fixture->log + fixture->log_count; ++entry) {
        if (!json) {
            text_add_entry(&fixture->text, entry, &(struct text_style){0});
            continue;
        }
        for (struct devlog_record record = records_of(entry); record_next(&record) || entry->site == NULL;) {
            json_add_record(&fixture->text, &record);
            buffer_add_char(&fixture->text, '\n');
            if (entry->site == NULL)
                break;
        }
    }
    assert_int_equal(got->size, fixture->text.size);
    assert_true(strcmp(buffer_text(got), fixture_take_text(fixture)) == 0);
    buffer_free(got);
}

static void assert_file_gets_the_log(struct fixture *fixture, size_t count, bool json) {
    struct buffer got = {0};
    fixture_make_log(fixture, count);
    print_log(fixture, (struct printer_options){.fd = creat(fixture->path, 0600), .json = json});
    fixture_load(fixture, &got);
    assert_is_the_log(fixture, &got, json);
}

static void workers_keep_the_order_of_text(void **state) {
    assert_file_gets_the_log(*state, 8500, false); /* This is more than the printer takes at a time. */
}

static void workers_keep_the_order_of_json(void **state) {
    assert_file_gets_the_log(*state, 500, true);
}

struct listener {
    pthread_t thread;
    int fd;
    struct buffer got;
    size_t longest;
    size_t broken; /* How many reads ended inside a line. */
};

static void *listen_to_the_end(void *context) {
    struct listener *listener = context;
    for (ssize_t size; (size = read(listener->fd, buffer_reserve(&listener->got, 1 << 20), 1 << 20)) > 0;) {
        listener->got.size += (size_t)size;
        listener->longest = (size_t)size > listener->longest ? (size_t)size : listener->longest;
        listener->broken += listener->got.bytes[listener->got.size - 1] != '\n';
    }
    close(listener->fd);
    return NULL;
}

static void print_log_to_listener(struct fixture *fixture, const int ends[2], struct listener *listener) {
    *listener = (struct listener){.fd = ends[0]};
    assert_int_equal(pthread_create(&listener->thread, NULL, listen_to_the_end, listener), 0);
    print_log(fixture, printer_defaults(ends[1]));
    pthread_join(listener->thread, NULL);
}

static void a_shared_output_gets_whole_lines_in_atomic_writes(void **state) {
    int ends[2];
    struct listener listener;
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0); /* Each read is then one write. */
    fixture_make_log(*state, 1000);
    print_log_to_listener(*state, ends, &listener);
    assert_in_range(listener.longest, PIPE_BUF / 2, PIPE_BUF);
    assert_int_equal(listener.broken, 0);
    assert_is_the_log(*state, &listener.got, false);
}

static void long_lines_pass_whole_through_a_small_nonblocking_pipe(void **state) {
    struct fixture *fixture = *state;
    int ends[2];
    struct listener listener;
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(fcntl(ends[1], F_SETFL, O_NONBLOCK), 0);
    assert_true(fcntl(ends[1], F_SETPIPE_SZ, PIPE_BUF) > 0);
    fixture_make_log(fixture, 40);
    const struct site *site =
        sample_site(fixture->gpu, (struct statement){.format = "%4096d", .types = {TYPE(I32, 4)}});
    static const uint32_t zeros[32 * 4];
    const struct entry replaced = fixture->log[20];
    fixture->log[20] = sample_entry(fixture->gpu, site, UINT32_MAX, zeros);
    print_log_to_listener(fixture, ends, &listener);
    assert_is_the_log(fixture, &listener.got, false);
    fixture->log[20] = replaced;
}

static void a_closed_pipe_is_an_error(void **state) {
    struct fixture *fixture = *state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    (void)signal(SIGPIPE, SIG_IGN);
    fixture_make_log(fixture, 1000);
    struct printer *printer = printer_open(&(struct printer_options){.fd = ends[1], .pool = fixture->pool});
    assert_int_equal(printer_write(printer, fixture->log, fixture->log_count), EPIPE);
    printer_close(printer);
    close(ends[1]);
}

static void a_failed_write_counts_the_records_that_got_out(void **state) {
    struct fixture *fixture = *state;
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    (void)signal(SIGXFSZ, SIG_IGN);
    fixture_make_log(fixture, 300);
    for (rlim_t bytes = 0; bytes < 600000; bytes = bytes * 8 + 1000) {
        const int fd = creat(fixture->path, 0600);
        struct printer *printer =
            printer_open(&(struct printer_options){.fd = fd, .json = true, .pool = fixture->pool});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, before.rlim_max});
        const int error = printer_write(printer, fixture->log, fixture->log_count);
        setrlimit(RLIMIT_FSIZE, &before);
        assert_int_equal(error, EFBIG);

        struct buffer got = {0};
        fixture_load(fixture, &got);
        uint64_t records = 0;
        for (const char *line = buffer_text(&got), *end; (end = strchr(line, '\n')) != NULL; line = end + 1)
            records += memmem(line, (size_t)(end - line), "\"kind\":\"loss\"", 13) == NULL;
        assert_int_equal(printer_records_written(printer), records);
        buffer_free(&got);
        printer_close(printer);
        close(fd);
    }
}

struct step {
    int64_t ms;
    uint32_t done, round;
};

static void print_step(struct printer *printer, const struct ring *ring, const struct site *bar, struct step step) {
    const uint32_t body[] = {step.done, 0, 100, 0, step.round};
    struct entry entry = sample_entry(ring, bar, 1, body);
    entry.time_ns += step.ms * NS_PER_MS;
    assert_int_equal(printer_write(printer, &entry, 1), 0);
}

static void plain_progress_is_occasional_and_never_goes_back(void **state) {
    static const struct step steps[] = {{0, 1, 65535},     {10, 20, 65535},    {1000, 50, 65535},
                                        {2000, 40, 65535}, {2001, 100, 65535}, {3000, 30, 0},
                                        {4000, 90, 65535}, {5000, 31, 0},      {15000, 32, 0}};
    struct fixture *fixture = *state;
    const struct printer_options options = printer_defaults(creat(fixture->path, 0600));
    const struct site *bar = sample_bar(fixture->gpu, "rows");
    struct printer *printer = printer_open(&options);
    for (size_t i = 0; i < sizeof steps / sizeof *steps; ++i)
        print_step(printer, fixture->gpu, bar, steps[i]);
    printer_close(printer);
    close(options.fd);

    struct buffer got = {0};
    fixture_load(fixture, &got);
    for (const char *at = buffer_text(&got); (at = strstr(at, "rows ")) != NULL; ++at)
        buffer_add(&fixture->text, at + 4, strcspn(at + 4, "%"));
    assert_string_equal(fixture_take_text(fixture), " 1 50 100 30 32");
    buffer_free(&got);
}

#define COLUMNS 100

/* Plays output on a terminal that knows only what the printer may use, and leaves the screen's lines in `screen`. */
static void play(struct buffer *screen, const char *output) {
    size_t line = 0, column = 0;
    for (const char *at = output; *at != '\0'; ++at) {
        if (*at == '\033') {
            at += 2 + strspn(at + 2, "0123456789;");
            assert_non_null(strchr("mKC", *at));
            column = *at == 'C' ? COLUMNS - 1 : column;
            screen->size = *at == 'K' && screen->size > line + column ? line + column : screen->size;
            continue;
        }
        if (*at == '\n' || (*at != '\r' && column == COLUMNS)) {
            while (screen->size > line && screen->bytes[screen->size - 1] == ' ')
                --screen->size;
            buffer_add_char(screen, '\n');
            line = screen->size;
            column = 0;
        }
        if (*at == '\r' || *at == '\n') {
            column = 0;
            continue;
        }
        while (screen->size <= line + column)
            buffer_add_char(screen, ' ');
        screen->bytes[line + column++] = *at;
    }
}

static struct printer_options open_terminal(struct listener *listener) {
    *listener = (struct listener){.fd = posix_openpt(O_RDWR | O_NOCTTY)};
    assert_int_equal(unlockpt(listener->fd), 0);
    assert_int_equal(ioctl(listener->fd, TIOCSWINSZ, &(struct winsize){.ws_row = 24, .ws_col = COLUMNS}), 0);
    const int fd = open(ptsname(listener->fd), O_WRONLY | O_NOCTTY);
    assert_int_equal(pthread_create(&listener->thread, NULL, listen_to_the_end, listener), 0);
    setenv("TERM", "xterm", 1);
    unsetenv("NO_COLOR");
    return printer_defaults(fd);
}

static const char *close_terminal(struct fixture *fixture, struct listener *listener, int fd) {
    close(fd);
    pthread_join(listener->thread, NULL);
    play(&fixture->text, buffer_text(&listener->got));
    buffer_free(&listener->got);
    return fixture_take_text(fixture);
}

static void a_bar_stays_below_the_log_and_clear_of_other_output(void **state) {
    struct fixture *fixture = *state;
    struct listener listener;
    const struct printer_options options = open_terminal(&listener);
    const struct site *bar = sample_bar(fixture->gpu, "rows");
    const struct entry hello =
        sample_entry(fixture->gpu, sample_site(fixture->gpu, (struct statement){.format = "hello"}), 3, "");
    struct printer *printer = printer_open(&options);
    print_step(printer, fixture->gpu, bar, (struct step){0, 10, 0});
    print_step(printer, fixture->gpu, bar, (struct step){1000, 50, 0});
    assert_int_equal(printer_write(printer, &hello, 1), 0);
    assert_int_equal(write(options.fd, "theirs\n", 7), 7);
    print_step(printer, fixture->gpu, bar, (struct step){2000, 100, 0});
    printer_close(printer);
    assert_string_equal(close_terminal(fixture, &listener, options.fd),
                        "00:13:23.120411 scatter.cu:41 block 77 threads 0-1: hello\n"
                        "rows  50% [##############---------------] 50/100 40.0/s, 1.2 s left\n"
                        "theirs\n"
                        "00:13:25.120411 scatter.cu:41 block 77 thread 0: rows 100% 100/100\n");
}

static void unfinished_bars_share_a_line_that_is_ended(void **state) {
    struct fixture *fixture = *state;
    struct listener listener;
    const struct printer_options options = open_terminal(&listener);
    struct printer *printer = printer_open(&options);
    for (uint32_t i = 0; i < 6; ++i)
        print_step(printer, fixture->gpu, sample_bar(fixture->gpu, (char[]){(char)('a' + i), 0}),
                   (struct step){0, i, 0});
    printer_close(printer);
    assert_string_equal(close_terminal(fixture, &listener, options.fd),
                        "a   0% 0/100 | b   1% 1/100 | c   2% 2/100 | d   3% 3/100 +2\n");
}

static void colour_and_bars_follow_the_terminal(void **state) {
    struct listener listener;
    const struct printer_options options = open_terminal(&listener);
    assert_true(options.color && options.fold && options.progress == PROGRESS_BARS);
    setenv("NO_COLOR", "1", 1);
    assert_false(printer_defaults(options.fd).color);
    setenv("TERM", "dumb", 1);
    assert_int_equal(printer_defaults(options.fd).progress, PROGRESS_OCCASIONAL);
    close_terminal(*state, &listener, options.fd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(workers_keep_the_order_of_text),
        FIXTURE_TEST(workers_keep_the_order_of_json),
        FIXTURE_TEST(a_shared_output_gets_whole_lines_in_atomic_writes),
        FIXTURE_TEST(long_lines_pass_whole_through_a_small_nonblocking_pipe),
        FIXTURE_TEST(a_closed_pipe_is_an_error),
        FIXTURE_TEST(a_failed_write_counts_the_records_that_got_out),
        FIXTURE_TEST(plain_progress_is_occasional_and_never_goes_back),
        FIXTURE_TEST(a_bar_stays_below_the_log_and_clear_of_other_output),
        FIXTURE_TEST(unfinished_bars_share_a_line_that_is_ended),
        FIXTURE_TEST(colour_and_bars_follow_the_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
