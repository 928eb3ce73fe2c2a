/* Works on the smallest stack that a thread can have, with no room left for a signal's frame. */
#include <alloca.h>
#include <limits.h>

#include "tests/hosts/host.h"

enum {
    ROOM_LEFT = 1024
};

static void *near_the_guard_page(void *unused)
{
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t size = 0;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstack(&attributes, &lowest, &size) == 0);
    pthread_attr_destroy(&attributes);

    size_t room = (size_t)((char *)&size - (char *)lowest);
    volatile char *filler = alloca(room - ROOM_LEFT);
    filler[0] = 0;
    must_be_sampled();
    filler[1] = 0;
    return unused;
}

static void scenario(void)
{
    burn(0); /* binding its calls takes more stack than the thread will have */
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, near_the_guard_page, NULL) == 0);
    join_thread(thread);
}

int main(void)
{
    return host_main(scenario);
}
