#include "agent/session/reclaim.h"

#include <urcu/urcu-mb.h>

#include "agent/runtime/raised.h"
#include "agent/sampler/thread.h"
#include "lib/base/vec.h"

struct retired {
    void *object;
    void (*release)(void *object);
};

static VEC(struct retired) retired;

void reclaim_later(void *object, void (*release)(void *object))
{
    /* Without memory the object is never freed, which is the safe way to fail. */
    (void)VEC_PUSH(&retired, (struct retired){object, release});
}

void reclaim_run(void)
{
    if (retired.count == 0)
        return;
    /* The agent's threads read under liburcu's lock. A handler, which may not, marks its slot. */
    urcu_mb_synchronize_rcu();
    if (sampler_handlers_reading() || raised_threads_reading())
        return;
    VEC_FOREACH (item, &retired)
        item->release(item->object);
    retired.count = 0;
}
