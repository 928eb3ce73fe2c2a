/*
 * A provider's `key=value;key=value`. The runtime cuts that text at each `=` and `;` outside double
 * quotes and drops the quotes, so no key or value can hold one.
 */
#pragma once

#include "config/words.h"

#define PROVIDER_ARGUMENTS_LIMIT 8192

/* Adds the pairs that a user wrote to `*arguments`, an allocated string in the runtime's form. */
bool provider_arguments_merge(char **arguments, struct span text, struct error *error);
/* Adds lines to the value of a key, unless it has them. */
bool provider_arguments_add_lines(char **arguments, const char *key, const char *lines,
                                  struct error *error);
/* Appends the runtime's form as a user would write it, on one line. */
void provider_arguments_print(const char *arguments, struct buf *out);
