#include "agent/code/managed_code.h"

#include "agent/code/managed_image.h"
#include "agent/code/managed_layout.h"
#include "agent/code/managed_lookup.h"
#include "agent/code/managed_methods.h"
#include "agent/code/managed_modules.h"
#include "lib/base/clock.h"
#include "lib/events/selftrace_events.h"

#define FORGET_INTERVAL NS_PER_S
/* Longer than their methods are kept. */
#define KEEP_MODULES (70 * NS_PER_S)

static struct {
    bool has_only_events;
    uint64_t events_from; /* otherwise: since when none was missed, or 0 */
    uint64_t events_until;
    uint64_t refreshed_at;
    uint64_t modules_followed_to;
} runtime;

void managed_expect_events(void)
{
    managed_lookup_release();
    runtime.has_only_events = true;
}

bool managed_expects_events(void)
{
    return runtime.has_only_events;
}

void managed_note_event(uint64_t time)
{
    if (runtime.events_from == 0)
        runtime.events_from = time;
}

void managed_note_listening(uint64_t now)
{
    runtime.events_until = now;
}

void managed_note_gap(void)
{
    runtime.events_from = 0;
}

/* What memory could not prove to have been there. */
static struct managed_code *find_announced(uint64_t address, uint64_t time)
{
    if (runtime.events_from == 0 || time < runtime.events_from || time > runtime.events_until)
        return NULL;
    struct managed_code *code = managed_methods_find(address, time, false);
    return code && code->loaded >= runtime.events_from ? code : NULL;
}

static struct managed_code *starting_at(uint64_t start, uint64_t time)
{
    struct managed_code *code = managed_methods_find(start, time, !runtime.has_only_events);
    return code && code->start == start ? code : NULL;
}

static uint64_t identify_in_image(const struct clr_image *image, uint64_t address, uint64_t time)
{
    uint64_t start;
    uint32_t size;
    if (!clr_image_method(image, address, &start, &size))
        return selftrace_stub_address(SELFTRACE_STUB_IMPORT);
    if (!runtime.has_only_events && !starting_at(start, time))
        managed_lookup(start, time);
    struct managed_code *code = starting_at(start, time);
    if (!code)
        return SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNKNOWN_CODE);
    managed_methods_set_size(code, size);
    return managed_methods_id(code);
}

uint64_t managed_identify(uint64_t address, uint64_t time)
{
    struct managed_code *code = managed_methods_find(address, time, !runtime.has_only_events);
    if (!code && !runtime.has_only_events && !managed_images_find(address)) {
        if (managed_lookup(address, time) == LOOKUP_STUB)
            return managed_lookup_stub(address, time);
        code = managed_methods_find(address, time, true);
        code = code ? code : find_announced(address, time);
    }
    if (code && code->id != 0)
        return code->id;
    const struct clr_image *image = managed_images_find(address);
    if (image)
        return identify_in_image(image, address, time);
    if (code && code->kind == CODE_STUB)
        return managed_lookup_stub(address, time);
    return code ? managed_methods_id(code) : 0;
}

bool managed_describe(uint64_t id, struct code_name *name)
{
    struct managed_code *code = managed_methods_describe(id, name);
    if (!code || name->method.module)
        return code != NULL;
    /* The image would not tell: it also holds instantiations of other modules' methods. */
    if (code->module_id == 0 && code->kind == CODE_PRECOMPILED)
        code->module_id = managed_layout_module(code->method_id);
    name->method.module = managed_modules_find(code->module_id, code->loaded);
    return true;
}

void managed_refresh(uint64_t now)
{
    managed_lookup_refresh();
    if (now < runtime.refreshed_at + FORGET_INTERVAL)
        return;
    /* One round behind, so that all the events of a module's methods have come. */
    if (managed_modules_last_unload_time() > runtime.modules_followed_to) {
        runtime.modules_followed_to = runtime.refreshed_at;
        managed_methods_follow_modules(runtime.modules_followed_to);
    }
    runtime.refreshed_at = now;
    managed_methods_forget(now);
    if (now > KEEP_MODULES)
        managed_modules_forget(now - KEEP_MODULES);
}

void managed_release(void)
{
    managed_lookup_release();
    managed_methods_release();
    managed_modules_release();
    managed_images_release();
    memset(&runtime, 0, sizeof runtime);
}
