#include "agent/runtime/writers.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"

/* A look asks the kernel about each thread, so it comes less often where there are many. */
#define INTERVAL_FOR_A_THREAD_NS NS_PER_MS

void writers_add(struct writers *writers, uint64_t thread_id)
{
    map_add_u64(&writers->living, thread_id, NULL);
}

uint64_t writers_count_ended(struct writers *writers, uint64_t now)
{
    if (writers->living.count == writers->survivors ||
        now < writers->looked_at + writers->survivors * INTERVAL_FOR_A_THREAD_NS)
        return writers->ended;
    pid_t process = getpid();
    MAP_FOREACH (entry, &writers->living) {
        const uint64_t *thread_id = map_key(&writers->living, entry);
        if (syscall(SYS_tgkill, process, (pid_t)*thread_id, 0) != 0 && errno == ESRCH) {
            map_remove(&writers->living, entry);
            writers->ended++;
        }
    }
    writers->survivors = writers->living.count;
    writers->looked_at = now;
    return writers->ended;
}

void writers_release(struct writers *writers)
{
    map_release(&writers->living);
}
