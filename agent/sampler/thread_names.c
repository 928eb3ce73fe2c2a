#include "agent/sampler/thread_names.h"

#include <stdio.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/map.h"

/* Threads rename themselves, most of them just after they start. */
#define FIRST_REREAD_NS (500 * NS_PER_MS)
#define REREAD_NS (10 * NS_PER_S)
#define EXPIRY_NS (30 * NS_PER_S)

static struct map next_read; /* by thread id */

void thread_names_see(uint32_t thread_id, uint64_t now, thread_name_fn *tell)
{
    bool added;
    struct map_entry *entry = map_add_u64(&next_read, thread_id, &added);
    if (!entry || now < entry->value)
        return;
    entry->value = now + (added ? FIRST_REREAD_NS : REREAD_NS);

    char path[64];
    struct buf name = {0};
    struct error error;
    snprintf(path, sizeof path, "/proc/self/task/%u/comm", thread_id);
    if (file_read(path, 256, &name, &error) && name.size > 1) {
        name.size--; /* its newline */
        tell(thread_id, buf_text(&name));
    }
    buf_release(&name);
}

void thread_names_expire(uint64_t now, thread_name_fn *tell)
{
    MAP_FOREACH (entry, &next_read) {
        if (entry->value + EXPIRY_NS < now) {
            tell((uint32_t) * (const uint64_t *)map_key(&next_read, entry), NULL);
            map_remove(&next_read, entry);
        }
    }
}

void thread_names_forget(void)
{
    MAP_FOREACH (entry, &next_read)
        entry->value = MIN(entry->value, clock_now());
}
