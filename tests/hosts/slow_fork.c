/* Forks with so many mappings that it takes several ticks. A signal can make fork start over. */
#include <sys/mman.h>

#include "tests/hosts/host.h"

enum {
    PAGE = 4096,
    PAGES = 40000
};

static void scenario(void)
{
    char *area = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED);
    for (size_t page = 0; page < PAGES; page += 2) {
        area[page * PAGE] = 1;
        CHECK(mprotect(area + page * PAGE, PAGE, PROT_READ) == 0);
    }
    for (int i = 0; i < 5; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        CHECK(wait_for_child(child) == 0);
    }
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
