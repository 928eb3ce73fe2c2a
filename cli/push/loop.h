/* Runs the sender again and again, with longer waits while it fails. */
#pragma once

#include "cli/push/sender.h"

/* From here on, SIGINT or SIGTERM ends the loop, and a second one the process. */
void push_catch_signals(void);
/*
 * Until a signal, or `once`; then it sends what is left. Without a sender it only waits. False,
 * having said why, if something could not be sent.
 */
bool push_loop(struct sender *sender, bool once);
