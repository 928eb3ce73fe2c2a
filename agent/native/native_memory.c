#include "agent/native/native_memory.h"

#include "agent/code/code_map.h"
#include "agent/code/libc_names.h"
#include "agent/core/budget.h"
#include "agent/core/notes.h"
#include "agent/encode/live_table.h"
#include "agent/native/patches.h"
#include "agent/native/sampling.h"
#include "agent/runtime/runtime_image.h"
#include "agent/sampler/contexts.h"
#include "agent/sampler/drain.h"
#include "config/profiles.h"
#include "lib/base/file.h"

/* The linker's names for where the agent's own code starts and ends. */
extern const char
    __ehdr_start[]; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern const char etext[];

static bool was_named;
static bool is_dotnet;
static uint32_t depth;
static uint64_t lost;

static bool is_named(const struct settings *settings)
{
    bool named = settings->native_memory;
    VEC_FOREACH (trigger, &settings->triggers)
        named |= trigger->profile && trigger->profile->native_memory;
    return named;
}

void native_memory_start(const struct loader_services *loader, const struct settings *settings)
{
    was_named = !loader->late && is_named(settings);
    if (!was_named)
        return;
    if (!addresses_prepare()) {
        notes_add(LOG_LEVEL_WARN, "native_memory", NATIVE_MEMORY_PROFILE " is off: out of memory");
        return;
    }
    depth = settings->max_depth;
    is_dotnet = loader->dotnet;
    sampling_prepare(loader, depth, budget_output(settings));
    live_table_open(LIVE_NATIVE, addresses_let_go);
    loader->watch_loads(patches_extend);
    if (!patches_install())
        notes_add(LOG_LEVEL_WARN, "native_memory",
                  NATIVE_MEMORY_PROFILE " sees only mmap, since the program has malloc built in; "
                                        "link its allocator as a shared library");
}

bool native_memory_admit(const struct settings *settings, struct error *error)
{
    return was_named || !settings->native_memory ||
           error_set(error,
                     NATIVE_MEMORY_PROFILE " cannot be turned on in a running process; start it "
                                           "with the preload and that profile in its settings");
}

uint32_t native_memory_depth(void)
{
    return depth;
}

static void take(const struct native_sample *taken)
{
    struct sample sample = taken->sample;
    sample.address = (uintptr_t)taken->watches;
    drain_add(&sample, &taken->walk, taken->saved);
}

uint64_t native_memory_drain(uint64_t now)
{
    if (depth == 0)
        return 0;
    sampling_drain(now, take);
    uint64_t count = lost + sampling_take_lost();
    lost = 0;
    return count;
}

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

/* All zeros for a marker or unknown code. */
static struct code_name code_of(const struct sample *sample, uint32_t frame)
{
    struct code_name code;
    uint64_t id = code_map_identify(sample->frames[frame], sample->time, sample->epoch);
    return code_map_describe(id, &code) ? code : (struct code_name){0};
}

static bool is_means_of_allocating(const struct sample *sample, uint32_t frame)
{
    uint64_t address = sample->frames[frame];
    if (address >= (uintptr_t)__ehdr_start && address < (uintptr_t)etext)
        return true;
    const char *name = code_of(sample, frame).name;
    return starts_with(name, "_Znw") || starts_with(name, "_Zna");
}

/* By the first caller outside the libraries of C and C++. */
static bool is_runtimes_own(const struct sample *sample)
{
    for (uint32_t i = 0; is_dotnet && i < sample->frame_count; i++) {
        const struct native_module *module = code_of(sample, i).module;
        const char *file = module ? file_base_name(module->path) : "";
        if (!libc_is_file(file) && !starts_with(file, "libstdc++"))
            return runtime_image_holds(sample->frames[i]) || starts_with(file, "libcoreclr") ||
                   starts_with(file, "libclr") || starts_with(file, "libhostfxr") ||
                   starts_with(file, "libhostpolicy");
    }
    return false;
}

struct sample native_memory_settle(const struct sample *walked)
{
    struct sample sample = *walked;
    struct sample_context *context = context_settle(walked);
    uint32_t skipped = 0;
    while (skipped + 1 < sample.frame_count && is_means_of_allocating(walked, skipped))
        skipped++;
    sample.frames += skipped;
    sample.frame_count -= skipped;
    if (context)
        context->kept -= (uint16_t)MIN(skipped, context->kept);
    sample.context = context;
    sample.what = is_runtimes_own(&sample) ? LIVE_RUNTIMES_OWN : "";

    struct native_watches *watches = (struct native_watches *)(uintptr_t)sample.address;
    struct sample part = sample;
    part.count /= watches->count;
    for (const struct watch *item = watches->items; item < watches->items + watches->count; item++)
        if (item->value != 0 && addresses_have(*item))
            lost += !live_table_add(LIVE_NATIVE, &(struct live_birth){&part, false, sample.what,
                                                                      item->value, item->slot});
    free(watches);
    return sample;
}

void native_memory_sweep(void)
{
    struct live_blocks blocks = live_table_blocks(LIVE_NATIVE);
    VEC_FOREACH (block, &blocks)
        if (!addresses_have((struct watch){block->handle, block->evidence}))
            block->bytes = 0;
    live_table_sweep(LIVE_NATIVE);
}
