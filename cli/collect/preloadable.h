/* Whether the dynamic loader will put our library into a program. */
#pragma once

#include <stddef.h>

/* Why not, in words that follow the program's name; NULL where nothing is known against it. */
const char *preloadable_obstacle(const char *command);
/* The same, from the first bytes of the program's file. */
const char *preloadable_obstacle_in(const void *bytes, size_t size);
