/* The project's error type. A function that can fail returns false or NULL and fills one in. */
#pragma once

#include <stdbool.h>

#include "lib/base/macros.h"

struct error {
    int code;          /* an errno value, or 0 where the system was not the cause */
    char message[768]; /* the place, the cause and what to do next; no final newline */
};

/* As strerror, but it takes no lock of the locale, which a forked child would inherit. */
const char *error_text(int code);

/* All three return false, so that a caller can write `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends ": " and the text of the errno value `code`. */
bool error_set_system(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);
/* Puts context and ": " before the message. */
bool error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
