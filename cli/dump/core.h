/* An ELF core file, as createdump, gcore or the kernel writes it. */
#pragma once

#include "cli/dump/target.h"
#include "cli/symbols/mapped_file.h"
#include "lib/base/error.h"

struct core_mapping {
    uint64_t start, end, offset;
    const char *path;
    bool was_tried;
    struct mapped_file file;
};

struct core {
    struct dump_target target;
    struct mapped_file file;
    VEC(struct dump_range) ranges; /* they ascend */
    VEC(struct core_mapping) mappings;
    struct dump_range runtime_image;
};

/* Whether it starts as a dump does, of any system. It reads nothing of a pipe. */
bool core_is_file(const char *path);
/* Release `core` either way. */
bool core_open(struct core *core, const char *path, struct error *error);
/* For a core of all zeros. It keeps `bytes`. */
bool core_parse(struct core *core, struct cursor bytes, struct error *error);
void core_release(struct core *core);
