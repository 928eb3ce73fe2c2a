// `waiters COUNT [undumpable]` blocks COUNT threads in `sleeper` and one in each of the other ways,
// prints "ready", and ends when its input does.
// flags: -fno-omit-frame-pointer -fno-optimize-sibling-calls
// link: pthread
#include <alloca.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static int never_written[2];
static volatile size_t scratch_size = 3000;

// Leaves valid frame records in what will be the locals of the next call.
FRAME static void long_gone(int depth) // NOLINT(misc-no-recursion)
{
    if (depth > 0)
        long_gone(depth - 1);
    KEEP(&depth);
}

FRAME static void with_stale_locals(void)
{
    char locals[2000];
    KEEP(locals);
    poll(NULL, 0, -1);
    KEEP(locals);
}

FRAME static void with_alloca(void)
{
    char *scratch = alloca(scratch_size);
    KEEP(scratch);
    if (read(never_written[0], scratch, 1) < 0)
        abort();
}

FRAME static void *in_poll(void *unused)
{
    long_gone(200);
    with_stale_locals();
    return unused;
}

FRAME static void *in_read(void *unused)
{
    long_gone(200);
    with_alloca();
    return unused;
}

FRAME static void *in_epoll(void *unused)
{
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
    return unused;
}

FRAME static void *sleeper(void *unused)
{
    sleep(3600);
    return unused;
}

static void start(void *(*run)(void *))
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 18);
    if (pthread_create(&thread, &attributes, run, NULL) != 0)
        abort();
}

int main(int argc, char **argv)
{
    if (argc < 2 || pipe(never_written) != 0 || (argc > 2 && prctl(PR_SET_DUMPABLE, 0) != 0))
        return 2;
    start(in_poll);
    start(in_read);
    start(in_epoll);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
        start(sleeper);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
