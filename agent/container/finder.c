#include "agent/container/finder.h"

#include "lib/base/clock.h"

#define LIMITS_HOLD_NS (10 * NS_PER_S)
/* A process is seldom moved to another group, and finding one means reading every mount. */
#define GROUPS_HOLD_NS (120 * NS_PER_S)

struct container *container_finder_get(struct container_finder *finder, const char *stand_in,
                                       uint64_t now)
{
    if (finder->found_at == 0 || now >= finder->found_at + GROUPS_HOLD_NS) {
        container_release(&finder->container);
        container_init(&finder->container, 0, stand_in);
        finder->found_at = finder->refreshed_at = now;
    } else if (now >= finder->refreshed_at + LIMITS_HOLD_NS) {
        container_refresh(&finder->container);
        finder->refreshed_at = now;
    }
    return &finder->container;
}
