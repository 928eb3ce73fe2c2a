#pragma once

#include <stddef.h>

/*
 * Runs `lines`, and then those of stdin, until `exit`. `dac` may be NULL. Gives the exit code,
 * which is that of the first failure unless a person typed the line.
 */
int dump_analyze(const char *path, const char *dac, const char *const *lines, size_t count);
