/* Assemblies and ReadyToRun images, as the runtime has mapped them. */
#pragma once

#include "lib/clr/functions.h"

#define CLR_IMAGE_MAGIC 0x5a4d /* its first two bytes */

/* A ReadyToRun image. The runtime never unloads one whose code it runs. */
struct clr_image {
    uint32_t size;
    struct function_table functions; /* its base is the image's */
    struct sorted_table exceptions;  /* a method's start, and where its clauses are */
    struct sorted_table cold_parts;  /* a cold function's index, and its method's */
    uint64_t debug_index;            /* from a function's index to its debug information, or 0 */
};

/* Of the debug directory. */
struct clr_debug_entry {
    uint64_t address;
    uint32_t size;
    uint32_t stamp;
};

/* False where no ReadyToRun image starts at `base`. */
bool clr_image_init(struct clr_image *image, const struct clr_target *target, uint64_t base);
/* The method that owns `address`: its entry point, and the size of its body and funclets. */
bool clr_image_method(const struct clr_image *image, uint64_t address, uint64_t *start,
                      uint32_t *size);
/* Where the debug information of the method with that entry point is, or 0. */
uint64_t clr_image_debug_info(const struct clr_image *image, uint64_t start);
/* Finds the first entry of that type and minor version, in any assembly. */
bool clr_image_debug_entry(struct clr_reader *reader, uint64_t base, uint32_t type, uint16_t minor,
                           struct clr_debug_entry *entry);
/* Where an offset that any assembly gives is. */
uint64_t clr_image_address(struct clr_reader *reader, uint64_t base, uint32_t offset);
/* Where the metadata of any assembly is. */
uint64_t clr_image_metadata(struct clr_reader *reader, uint64_t base);
