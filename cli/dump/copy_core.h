/* A dump that the command writes from a forked copy, while the process runs on. */
#pragma once

#include "cli/target/runtime.h"
#include "lib/dump/request.h"

/* Of the type Full or Heap. It says on stderr what it does. */
bool dump_collect_from_copy(struct runtime *runtime, const struct dump_request *request,
                            struct error *error);
