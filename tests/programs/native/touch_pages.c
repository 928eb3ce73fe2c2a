// `touch_pages PAGES` touches that many new pages in `on_main` and twice as many in `on_thread`,
// a thread that it starts, and naps 50 times in `nap`. A child touches pages in `in_child`, and
// prints how many perf descriptors and mappings it has.
// flags: -fno-optimize-sibling-calls
// link: pthread
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static size_t pages;

// The pauses let the agent keep up on a busy machine.
FRAME static void touch(size_t count)
{
    const size_t page = 4096;
    volatile char *memory =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    madvise((void *)memory, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++) {
        memory[i * page] = 1;
        if (i % 256 == 0)
            usleep(5000);
    }
}

FRAME static void on_main(void)
{
    touch(pages);
}

FRAME static void *on_thread(void *unused)
{
    touch(2 * pages);
    return unused;
}

FRAME static void in_child(void)
{
    touch(pages + 1);
}

FRAME static void nap(void)
{
    for (int i = 0; i < 50; i++)
        usleep(2000);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pages = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
    // The agent's thread opens the events while the program starts.
    usleep(500000);
    on_main();
    if (pthread_create(&thread, NULL, on_thread, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    nap();
    if (fork() == 0) {
        in_child();
        execl("/bin/sh", "sh", "-c",
              "(ls -l /proc/$$/fd; cat /proc/$$/maps) | grep -c 'perf_event]'", (char *)NULL);
        _exit(1);
    }
    return wait(NULL) < 0;
}
