/* Single keys from the terminal, and a screen that gives way to the earlier one afterwards. */
#pragma once

#include <stdbool.h>
#include <termios.h>

/* Set the first two members and zero the rest. */
struct terminal {
    bool wants_keys;
    bool wants_screen;
    bool has_keys; /* stdin gives them now */
    bool has_screen;
    struct termios before;
};

/* A job in the background gets no keys. */
void terminal_take(struct terminal *terminal);
void terminal_give_back(struct terminal *terminal);
