#include "agent/code/code_map.h"

#include "agent/code/code_reader.h"
#include "agent/code/eh_frame.h"
#include "agent/code/kernel_symbols.h"
#include "agent/code/libc_names.h"
#include "agent/code/managed_code.h"
#include "agent/code/modules.h"
#include "agent/code/own_runtime.h"
#include "lib/base/ascii.h"
#include "lib/base/file.h"
#include "lib/events/selftrace_events.h"

enum {
    RECENT_BITS = 12
};
#define UNKNOWN_CODE SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNKNOWN_CODE)

struct function {
    uint64_t size;
    char name[]; /* "" where it has none */
};

/* From a place in an image, as an id would give it, to its function. Ids are never reused. */
static struct {
    uint64_t place;
    uint64_t id;
    bool keeps_offset;
} recent[1 << RECENT_BITS];

static uint64_t last_serial;

/* Its symbol, or else its FDE as far as no symbol claims that, or else the one address. */
static bool find_range(struct image *image, uint64_t offset, struct symbol_range *range)
{
    if (symbols_find(image, offset, range))
        return true;
    struct fde fde;
    if (eh_frame_find(image, offset, &fde) == FDE_FOUND)
        *range = (struct symbol_range){MAX(range->start, fde.start), MIN(range->end, fde.end)};
    else
        *range = (struct symbol_range){offset, offset + 1};
    return false;
}

static struct function *make_function(const struct image *image, struct symbol_range range,
                                      bool has_symbol)
{
    struct buf name = {0};
    const char *chosen = libc_names_find(image->address + range.start);
    if (chosen)
        buf_put_text(&name, chosen);
    else if (has_symbol)
        symbols_name(image, range.start, &name);
    /* Its FDE starts a byte early, for unwinders that look before a return address. */
    else if (code_is_signal_return(image, range.start + 1))
        buf_put_text(&name, "__restore_rt");
    else
        own_runtime_put_entry_point(image, range.start, &name);
    const char *text = buf_text(&name);
    size_t size = strlen(text) + 1;
    struct function *function = malloc(sizeof *function + size);
    if (function) {
        function->size = range.end - range.start;
        memcpy(function->name, text, size);
    }
    buf_release(&name);
    return function;
}

/* The name is read at once, while the file is likely to be there. 0 without memory. */
static uint64_t identify_function(struct image *image, uint64_t offset)
{
    struct symbol_range range;
    bool has_symbol = find_range(image, offset, &range);
    struct map_entry *entry = map_add_u64(&image->functions, range.start, NULL);
    if (entry && !entry->pointer)
        entry->pointer = make_function(image, range, has_symbol);
    return entry && entry->pointer ? image->first_id + range.start : 0;
}

/* Each instruction makes a stack of its own, which nobody's interest in these would pay for. */
static bool may_have_lines(const struct image *image)
{
    static const char *const common[] = {"libc.",         "libc-",       "libpthread", "ld-",
                                         "libcoreclr",    "libclr",      "libSystem.", "libhostfxr",
                                         "libhostpolicy", "libselftrace"};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (has_prefix(file_base_name(image->path), common[i]))
            return false;
    return !image->is_vdso && image->build_id[0];
}

static uint64_t identify_native(struct module_place place, uint64_t *offset)
{
    uint64_t key = place.image->first_id + place.offset;
    size_t index = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS);
    if (recent[index].place != key) {
        uint64_t id = image_has_code_at(place.image, place.offset)
                          ? identify_function(place.image, place.offset)
                          : 0;
        if (id == 0)
            return 0;
        recent[index].place = key;
        recent[index].id = id;
        recent[index].keeps_offset = may_have_lines(place.image);
    }
    *offset = recent[index].keeps_offset ? key - recent[index].id : 0;
    return recent[index].id;
}

uint64_t code_map_identify_with_offset(uint64_t address, uint64_t time, uint32_t epoch,
                                       uint64_t *offset)
{
    if (address >= SELFTRACE_MARKER_BASE &&
        address < SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_COUNT))
        return address;
    if (is_kernel_address(address)) {
        uint64_t in_kernel = kernel_symbols_identify(address);
        return in_kernel ? in_kernel : UNKNOWN_CODE;
    }
    struct module_place place;
    enum module_answer answer = modules_find(address, time, epoch, &place);
    uint64_t id = 0;
    if (answer == MODULE_NONE)
        id = managed_identify(address, time);
    else if (answer != MODULE_AMBIGUOUS)
        id = identify_native(place, offset);
    return id ? id : UNKNOWN_CODE;
}

uint64_t code_map_identify(uint64_t address, uint64_t time, uint32_t epoch)
{
    return code_map_identify_with_offset(address, time, epoch, &(uint64_t){0});
}

bool code_map_describe(uint64_t id, struct code_name *name)
{
    if (is_kernel_address(id))
        return kernel_symbols_describe(id, name);
    struct module_place place;
    if (!modules_find_id(id, &place))
        return managed_describe(id, name);
    struct image *image = place.image;
    const struct map_entry *entry = map_find_u64(&image->functions, place.offset);
    if (!entry || !entry->pointer)
        return false;
    if (!image->module.serial)
        image->module = (struct native_module){.serial = ++last_serial,
                                               .start = image->first_id,
                                               .end = image->first_id + image->size,
                                               .file_address = image->file_address,
                                               .path = image->path,
                                               .build_id = image->build_id};
    const struct function *function = entry->pointer;
    *name = (struct code_name){.start = id,
                               .size = function->size,
                               .name = function->name[0] ? function->name : NULL,
                               .module = &image->module};
    return true;
}
