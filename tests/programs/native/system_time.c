// `system_time` has two threads of unequal load, one of them inside system calls, and prints the
// seconds that each of three functions took.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/programs/native/burn.h"

static double in_kernel;
static double in_user;
static double in_other_thread;

__attribute__((noinline)) static void read_zeros(int fd)
{
    static char zeros[1 << 20];
    double start = thread_cpu_seconds();
    while (thread_cpu_seconds() < start + 0.2 && read(fd, zeros, sizeof zeros) > 0)
        continue;
    in_kernel += thread_cpu_seconds() - start;
}

__attribute__((noinline)) static void compute(void)
{
    double start = thread_cpu_seconds();
    burn(0.1);
    in_user += thread_cpu_seconds() - start;
}

static void *work_lightly(void *unused)
{
    for (int i = 0; i < 5; i++) {
        burn(0.1);
        usleep(100000);
    }
    in_other_thread = thread_cpu_seconds();
    return unused;
}

int main(void)
{
    pthread_t other;
    int fd = open("/dev/zero", O_RDONLY);
    if (fd < 0 || pthread_create(&other, NULL, work_lightly, NULL) != 0)
        return 1;
    for (int i = 0; i < 5; i++) {
        read_zeros(fd);
        compute();
    }
    pthread_join(other, NULL);
    printf("{\"read_zeros\": %f, \"compute\": %f, \"work_lightly\": %f}\n", in_kernel, in_user,
           in_other_thread);
    return 0;
}
