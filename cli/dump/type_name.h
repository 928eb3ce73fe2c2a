#pragma once

#include "lib/base/buf.h"

/* Appends "A<B, C>+D[]" for the DAC's "A`2+D[[B, Assembly],[C, Assembly]][]". */
void dac_type_name_put(const char *name, struct buf *out);
