/* Gives a stack that we have walked the frames that the runtime's own walk would have found. */
#pragma once

#include "lib/nettrace/event.h"

/*
 * Keeps the managed frames, and a marker that is the root. `kept`, unless NULL, is a number of
 * innermost frames, and is made to mean the same ones. The frames last until the next call.
 */
void managed_frames_keep(struct nettrace_event *event, uint16_t *kept);
