#pragma once

#include <stdint.h>

/* From a number, or a name of .NET's HttpStatusCode. 0 for neither. */
int32_t http_status_parse(const char *text);
