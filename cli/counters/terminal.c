#include "cli/counters/terminal.h"

#include <stdio.h>
#include <unistd.h>

/* The alternate screen, without a cursor and without wrapping. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"

void terminal_take(struct terminal *terminal)
{
    if (terminal->wants_keys && !terminal->has_keys && tcgetpgrp(STDIN_FILENO) == getpgrp() &&
        tcgetattr(STDIN_FILENO, &terminal->before) == 0) {
        struct termios single = terminal->before;
        single.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        single.c_cc[VMIN] = 1;
        single.c_cc[VTIME] = 0;
        terminal->has_keys = tcsetattr(STDIN_FILENO, TCSANOW, &single) == 0;
    }
    if (terminal->wants_screen && !terminal->has_screen) {
        fputs(ENTER_SCREEN, stdout);
        terminal->has_screen = true;
    }
}

void terminal_give_back(struct terminal *terminal)
{
    if (terminal->has_screen) {
        fputs(LEAVE_SCREEN, stdout);
        fflush(stdout);
    }
    if (terminal->has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal->before);
    terminal->has_keys = terminal->has_screen = false;
}
