/* A frame's arguments and locals, for `clrstack -a`. */
#pragma once

#include <stdbool.h>

/* `frame` is a dac_frame's `variables`. */
void dump_variables_print(void *frame, bool with_arguments, bool with_locals);
