/* The agent's messages. Any thread may call these, but no signal handler. They never block. */
#pragma once

#include "config/settings.h"

/* Until this is called, warnings go to stderr. `file` is "" for stderr. */
void log_configure(enum log_level level, const char *file);
void log_warn(const char *format, ...) PRINTF_LIKE(1, 2);
void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_debug(const char *format, ...) PRINTF_LIKE(1, 2);
