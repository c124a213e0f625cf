/* Takes over the terminal for `devlog top`, and gives it back on any exit or suspension. */
#ifndef DEVLOG_CLI_SCREEN_H
#define DEVLOG_CLI_SCREEN_H

#include "base/buffer.h"

/* Whether standard output is a terminal that can be redrawn. */
bool screen_is_possible(void);

/* screen_enter installs signal handlers, which stay in place. Only the main thread may call these functions. */
void screen_enter(void);
void screen_leave(void);

void screen_size(unsigned *width, unsigned *height);

/* Replaces what is shown with these lines. Returns 0 or an errno. */
int screen_draw(const struct buffer *lines);

enum screen_event { SCREEN_NOTHING, SCREEN_REDRAW, SCREEN_QUIT };

/* Blocks until a key is pressed, the window is resized, or `timeout_ms` has passed. */
enum screen_event screen_wait(int timeout_ms);

#endif
