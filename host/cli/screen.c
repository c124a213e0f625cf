/* Takes over the terminal for `devlog top`, and gives it back on any exit or suspension. */
#include "cli/screen.h"

#include "cli/say.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The first switches to the alternate screen, hides the cursor and turns wrapping off. The second undoes that. */
static const char enter_codes[] = "\033[?1049h\033[?25l\033[?7l";
static const char leave_codes[] = "\033[?7h\033[?25h\033[?1049l";

static const int leaving_signals[] = {SIGHUP,  SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                                      SIGXCPU, SIGBUS, SIGSEGV, SIGABRT, SIGFPE,  SIGILL,  SIGTSTP};

/* Signal handlers use these too. `wanted` is set between screen_enter and screen_leave, `entered` while the terminal is
 * really taken over, and `stale` when the screen needs redrawing. */
static struct termios usual_modes;
static volatile sig_atomic_t has_keyboard, wanted, entered, stale;

bool screen_is_possible(void) {
    const char *term = getenv("TERM");
    return isatty(STDOUT_FILENO) && (term == NULL || strcmp(term, "dumb") != 0);
}

static void take_terminal(void) {
    has_keyboard = tcgetattr(STDIN_FILENO, &usual_modes) == 0;
    entered = true;
    if (has_keyboard) {
        struct termios modes = usual_modes;
        modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        modes.c_cc[VMIN] = 1;
        modes.c_cc[VTIME] = 0;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
    stale = write(STDOUT_FILENO, enter_codes, sizeof enter_codes - 1) > 0;
}

static void return_terminal(void) {
    if (!entered)
        return;
    stale = write(STDOUT_FILENO, leave_codes, sizeof leave_codes - 1) > 0;
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &usual_modes);
    entered = false;
}

/* Lets the signal have its usual effect on a restored terminal. Only a suspension comes back from that. */
static void on_leaving_signal(int number) {
    const int saved_errno = errno;
    struct sigaction ours;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    return_terminal();
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    (void)raise(number);
    sigaction(number, &ours, NULL);
    if (wanted)
        take_terminal();
    errno = saved_errno;
}

static void on_resize(int number) {
    (void)number;
    stale = true;
}

void screen_enter(void) {
    for (size_t i = 0; i < sizeof leaving_signals / sizeof leaving_signals[0]; i++) {
        struct sigaction before;
        sigaction(leaving_signals[i], NULL, &before);
        if (before.sa_handler != SIG_IGN)
            sigaction(leaving_signals[i], &(struct sigaction){.sa_handler = on_leaving_signal}, NULL);
    }
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = on_resize}, NULL);
    take_terminal();
    wanted = true;
}

void screen_leave(void) {
    wanted = false;
    return_terminal();
}

void screen_size(unsigned *width, unsigned *height) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *width = size.ws_col > 0 ? size.ws_col : 80;
    *height = size.ws_row > 0 ? size.ws_row : 24;
}

int screen_draw(const struct buffer *lines) {
    struct buffer frame = {.failed = lines->failed};
    buffer_add_text(&frame, "\033[H\033[K");
    for (size_t i = 0; i < lines->size; i++) {
        if (lines->bytes[i] != '\n')
            buffer_add_char(&frame, lines->bytes[i]);
        else if (i + 1 < lines->size)
            buffer_add_text(&frame, "\r\n\033[K");
    }
    unsigned width, height, count = 0;
    screen_size(&width, &height);
    for (size_t i = 0; i < lines->size; i++)
        count += lines->bytes[i] == '\n';
    if (count < height)
        buffer_add_text(&frame, "\r\n\033[J");
    const int error = write_buffer(STDOUT_FILENO, &frame);
    buffer_free(&frame);
    return error;
}

enum screen_event screen_wait(int timeout_ms) {
    if (!output_wait(has_keyboard ? STDIN_FILENO : -1, timeout_ms))
        return SCREEN_QUIT;
    int typed = 0;
    char key = 0;
    if (has_keyboard && ioctl(STDIN_FILENO, FIONREAD, &typed) == 0 && typed > 0 && read(STDIN_FILENO, &key, 1) == 1)
        return key == 'q' || key == 'Q' ? SCREEN_QUIT : SCREEN_REDRAW;
    if (!stale)
        return SCREEN_NOTHING;
    stale = false;
    return SCREEN_REDRAW;
}
