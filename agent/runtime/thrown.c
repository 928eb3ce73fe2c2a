#include "agent/runtime/thrown.h"

#include "agent/runtime/runtime_image.h"
#include "lib/base/clock.h"
#include "lib/events/runtime_events.h"
#include "lib/events/selftrace_fields.h"

/* An event that has not come by then never will. */
#define EVENT_LAG_NS NS_PER_S

/* In the table of internal calls, a function comes just before its name. */
static uintptr_t find_call(const char *name)
{
    const uintptr_t *entry =
        runtime_image_find_reference(name, strlen(name) + 1, IMAGE_TABLES, NULL);
    return entry && runtime_image_holds(entry[-1]) ? entry[-1] : 0;
}

/* The runtime is found by the time of the first call. NULL where it keeps no count that we know. */
static const _Atomic uint32_t *counter(void)
{
    static bool looked;
    static uintptr_t address;
    if (!looked) {
        /* It is read and never called, since a later runtime's table may be laid out otherwise. */
        uintptr_t getter = find_call("GetExceptionCount");
        if (runtime_image_holds(getter + THROWN_GETTER_SIZE))
            address = thrown_decode_getter((const uint8_t *)getter);
        looked = true;
    }
    return runtime_image_holds(address) ? (const _Atomic uint32_t *)address : NULL;
}

uintptr_t thrown_find_sibling(const char *name)
{
    return counter() ? find_call(name) : 0;
}

void thrown_init(struct thrown *thrown)
{
    /* A runtime that is yet to start counts from 0, and need not be searched unless it throws. */
    *thrown = (struct thrown){.begun = !runtime_image_is_found()};
}

void thrown_see_event(struct thrown *thrown, const struct nettrace_event *event)
{
    if (!event_is_of(event->type, RUNTIME_PROVIDER, CLR_EXCEPTION))
        return;
    thrown->events++;
    thrown->count += !thrown->begun || event->timestamp < thrown->begun_at;
}

void thrown_read(struct thrown *thrown, uint64_t now)
{
    if (!runtime_image_is_found() || (thrown->begun && thrown->events == 0) || !counter())
        return;
    uint32_t reading = *counter();
    if (thrown->begun)
        thrown->count += reading - thrown->reading;
    else
        thrown->begun_at = now;
    thrown->begun = true;
    thrown->reading = reading;
    thrown->read_at = now;
}

/* What `count` has beyond all that is accounted for. */
static uint64_t unaccounted(const struct thrown *thrown, uint64_t count)
{
    return count - MIN(count, thrown->events + thrown->skipped + thrown->settled);
}

void thrown_settle(struct thrown *thrown)
{
    if (thrown->read_at < thrown->earlier_at + EVENT_LAG_NS)
        return;
    thrown->settled += unaccounted(thrown, thrown->earlier_count);
    thrown->earlier_count = thrown->count;
    thrown->earlier_at = thrown->read_at;
}

uint64_t thrown_unaccounted(const struct thrown *thrown)
{
    return unaccounted(thrown, thrown->count);
}

static const struct definition definition = SELFTRACE_DEFINITION(THROWN, "Thrown");

void thrown_skip(struct thrown *thrown, struct output *output, uint64_t count, uint64_t sample,
                 pid_t dying_thread)
{
    const uint64_t payload[] = {thrown->count, count, sample};
    if (thrown->events == 0 || thrown->read_at == 0 ||
        (count == 0 && thrown->count == thrown->written))
        return;
    thrown->written = thrown->count;
    thrown->skipped += count;
    uint32_t thread = dying_thread ? (uint32_t)dying_thread : SELFTRACE_NO_THREAD;
    output_own_event(output, &(struct own_event){.definition = &definition,
                                                 .time = thrown->read_at,
                                                 .thread_id = thread,
                                                 .payload = payload,
                                                 .payload_size = sizeof payload});
}

void thrown_write(struct thrown *thrown, struct output *output)
{
    thrown_skip(thrown, output, 0, 0, 0);
}
