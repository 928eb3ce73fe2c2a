/* Works and waits in turn, and never retries a wait. SA_RESTART covers none of these calls. */
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "tests/hosts/host.h"

static void *work_and_wait(void *unused)
{
    int sockets[2];
    int epoll = epoll_create1(0);
    struct timeval timeout = {.tv_usec = 1000};
    sem_t never;
    CHECK(epoll >= 0 && sem_init(&never, 0, 0) == 0);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    CHECK(setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0);
    for (int i = 0; i < 100; i++) {
        struct epoll_event event;
        struct timespec deadline;
        burn(0.001);
        CHECK(poll(NULL, 0, 1) == 0);
        CHECK(nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL) == 0);
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 1000}) == 0);
        CHECK(epoll_wait(epoll, &event, 1, 1) == 0);
        CHECK(recv(sockets[0], &event, 1, 0) == -1 && errno == EAGAIN);
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_nsec = (deadline.tv_nsec + 1000000) % 1000000000;
        CHECK(sem_timedwait(&never, &deadline) == -1 && errno == ETIMEDOUT);
    }
    close(sockets[0]);
    close(sockets[1]);
    close(epoll);
    return unused;
}

static void scenario(void)
{
    pthread_t threads[] = {start_thread(work_and_wait, NULL), start_thread(work_and_wait, NULL),
                           start_thread(sampled_thread, NULL)};
    CHECK(poll(NULL, 0, 1200) == 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join_thread(threads[i]);
}

int main(void)
{
    return host_main(scenario);
}
