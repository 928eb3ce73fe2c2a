/* Finds the threads that did not come through the hook, in /proc. For the collector only. */
#pragma once

#include "lib/base/error.h"

/* Also drops those that have ended, and frees a timer whose thread has unblocked past the hooks. */
bool discover_threads(struct error *error);
