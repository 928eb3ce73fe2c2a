#include "loader/streaming.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"
#include "lib/base/macros.h"
#include "loader/real.h"

#define RUNTIME_SLEEP_NS (100 * NS_PER_MS)
#define SHORTEST_SLEEP_NS NS_PER_MS
enum {
    AGE_PER_SLEEP = 50
}; /* the wait at exit is at most 2% of the run */

static _Atomic uint64_t watched_since;
static atomic_uint hurrying;

void streaming_watch(void)
{
    watched_since = clock_now();
}

void streaming_hurry(bool hurry)
{
    if (atomic_exchange(&hurrying, hurry) != hurry && hurry)
        syscall(SYS_futex, &hurrying, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static bool is_streaming_thread(void)
{
    char name[16] = "";
    return prctl(PR_GET_NAME, name) == 0 && strcmp(name, ".NET EventPipe") == 0;
}

HOOK int nanosleep(const struct timespec *duration, struct timespec *remaining)
{
    uint64_t since = watched_since;
    if (since == 0 || !duration || duration->tv_sec != 0 || duration->tv_nsec != RUNTIME_SLEEP_NS ||
        !is_streaming_thread())
        return REAL(nanosleep)(duration, remaining);

    int saved_errno = errno;
    unsigned hurry = hurrying;
    uint64_t sleep = hurry ? 0 : (clock_now() - since) / AGE_PER_SLEEP;
    struct timespec timeout = clock_timespec(MIN(MAX(sleep, SHORTEST_SLEEP_NS), RUNTIME_SLEEP_NS));
    syscall(SYS_futex, &hurrying, FUTEX_WAIT_PRIVATE, hurry, &timeout, NULL, 0);
    errno = saved_errno;
    return 0;
}
