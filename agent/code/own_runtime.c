#include "agent/code/own_runtime.h"

#include <string.h>
#include <sys/auxv.h>

#include "agent/code/finalizer.h"
#include "agent/code/modules.h"
#include "agent/core/safe_read.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/clr/entry_points.h"

#define RUNTIME_FILE "libcoreclr.so"
/* Until its finalizer is watched, code that it frees has no name. */
#define START_NS NS_PER_S

static struct {
    struct clr clr;
    enum clr_state state;
    bool is_found;
    bool has_asked_program;
    bool is_watched;
    bool has_failed;
    struct clr_exports exports;
    uint64_t sought_at;
    struct error failure;
    bool has_entry_points;
    struct clr_entry_points entry_points;
} own;

/* A line lies within a page, so it can be read wherever a part of it can. */
#define LINE_SIZE 1024
#define LINE_COUNT 31

static struct {
    bool is_on;
    uint64_t starts[LINE_COUNT]; /* 0 for a place that is empty */
    uint8_t lines[LINE_COUNT][LINE_SIZE];
} look;

void own_look_begin(void)
{
    memset(look.starts, 0, sizeof look.starts);
    look.is_on = true;
}

void own_look_end(void)
{
    look.is_on = false;
}

static bool read_own(void *unused, uint64_t address, void *to, size_t size)
{
    (void)unused;
    uint64_t offset = address % LINE_SIZE;
    uint64_t start = address - offset;
    if (!look.is_on || start == 0 || size > LINE_SIZE - offset)
        return safe_read(address, to, size);
    size_t place = start / LINE_SIZE % LINE_COUNT;
    if (look.starts[place] != start)
        look.starts[place] = safe_read(start, look.lines[place], LINE_SIZE) ? start : 0;
    memcpy(to, look.lines[place] + offset, size);
    return look.starts[place] == start;
}

const struct clr_target *own_target(void)
{
    static struct clr_target target = {.read = read_own};
    target.is_arm64 = strcmp(SELFTRACE_ARCH, "aarch64") == 0;
    return &target;
}

/* A single-file program has the runtime built in. */
static bool find_in_program(void)
{
    struct module_place place;
    uint64_t address = getauxval(AT_PHDR);
    own.has_asked_program = true;
    return modules_find(address, clock_now(), CODE_EPOCH_UNKNOWN, &place) == MODULE_LOADED &&
           clr_exports_find(&own.exports, own_target(), address - place.offset) &&
           own.exports.identity != 0;
}

static bool find(void)
{
    if (!own.has_asked_program && find_in_program())
        return true;
    uint64_t library = modules_header_of(RUNTIME_FILE);
    return library != 0 && clr_exports_find(&own.exports, own_target(), library);
}

static void seek(void)
{
    own.sought_at = clock_now();
    own.is_found = own.is_found || find();
    if (own.is_found && own.state == CLR_STARTING)
        own.state = clr_open(&own.clr, own_target(), own.exports, &own.failure);
    own.has_failed |= own.state == CLR_REFUSED;
    if (own.is_found && own.state == CLR_STARTING)
        finalizer_await_until(own.sought_at + START_NS);
    if (own.state != CLR_READY)
        return;
    finalizer_watch((pid_t)clr_finalizer_thread(&own.clr));
    own.is_watched = finalizer_quiet_since() != UINT64_MAX;
}

const struct clr *own_runtime(uint64_t time)
{
    if (!own.is_watched && own.state != CLR_REFUSED && time >= own.sought_at)
        seek();
    return own.state == CLR_READY ? &own.clr : NULL;
}

void own_runtime_expect(void)
{
    if (own.sought_at == 0)
        finalizer_await_until(clock_now() + START_NS);
    own_runtime(UINT64_MAX);
}

void own_runtime_put_entry_point(const struct image *image, uint64_t offset, struct buf *name)
{
    bool is_built_in = own.is_found && own.exports.identity - image->address < image->size;
    if (!is_built_in && strcmp(file_base_name(image->path), RUNTIME_FILE) != 0)
        return;
    if (!own.has_entry_points)
        clr_entry_points_read(&own.entry_points, own_target(), image->address);
    own.has_entry_points = true;
    clr_entry_points_put(&own.entry_points, own_target(), image->address + offset, name);
}

void own_runtime_distrust(const struct error *why)
{
    if (!own.has_failed)
        own.failure = *why;
    own.has_failed = true;
}

const char *own_runtime_failure(void)
{
    return own.has_failed ? own.failure.message : NULL;
}
