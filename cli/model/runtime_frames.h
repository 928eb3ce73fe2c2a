/* Puts the frames that tell a reader nothing, as those of a stripped runtime, out of the way. */
#pragma once

#include "cli/model/model.h"

/*
 * Folds each run of the runtime's nameless frames, and the frames that start a thread, into one,
 * and leaves out stubs and our hooks. The stack is leaf first. Returns how many frames are left.
 */
size_t runtime_frames_fold(struct model *model, struct location *stack, size_t count);
/* For a folded stack, root first, that was sampled inside a collection, which no frame tells. */
void runtime_frames_mark_collection(struct model *model, struct location *stack, size_t count);
