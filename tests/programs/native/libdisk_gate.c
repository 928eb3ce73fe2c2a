// A preload that stalls the agent's writer thread for as long as the file "gate" exists.
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) ssize_t write(int fd, const void *bytes, size_t size)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    while (strcmp(name, "selftrace-write") == 0 && access("gate", F_OK) == 0)
        usleep(10000);
    return syscall(SYS_write, fd, bytes, size);
}
