#include "lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(struct error *error, const char *cause)
{
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, ": %.*s",
             (int)(sizeof error->message - used), cause);
}

/* Unlike glibc's strerror, it takes no lock. It is missing from musl and from glibc before 2.32. */
extern const char *plain_strerror(int code) __asm__("strerrordesc_np") __attribute__((weak));

const char *error_text(int code)
{
    const char *text = plain_strerror ? plain_strerror(code) : strerror(code);
    return text ? text : "Unknown error";
}

bool error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = 0;
    return false;
}

bool error_set_system(struct error *error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = code;
    append_cause(error, error_text(code));
    return false;
}

bool error_prefix(struct error *error, const char *format, ...)
{
    struct error inner = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append_cause(error, inner.message);
    return false;
}
