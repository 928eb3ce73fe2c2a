/* The frames and lines that a place stands for. */
#pragma once

#include "cli/model/stack_namer.h"

/* Appends to the namer's stack what was inlined there, innermost first, and then its function. */
void place_frames_push(struct stack_namer *namer, const struct place *place);
