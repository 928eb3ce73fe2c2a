/* An ELF library as it is right after loading, made from its file. */
#pragma once

#include "cli/dump/target.h"
#include "lib/base/cursor.h"

/* The caller frees the bytes. There are none where the file is no library. */
struct dump_range library_image_load(struct cursor file, uint64_t base);
