/* For this folder alone. The text is "" where there is no such file, and lasts until the next. */
#pragma once

#include "lib/container/container.h"

/* The file `name` of the folder that the first `length` bytes of `folder` name. */
const char *container_file(struct container *container, const char *folder, size_t length,
                           const char *name);
