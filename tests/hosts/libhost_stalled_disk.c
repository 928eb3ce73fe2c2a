/* A preload under which a write to a chunk never returns. It says so first, in the file "stalled".
 */
#include <sys/syscall.h>
#include <sys/uio.h>

#include "tests/hosts/host.h"

static void stall_on_chunk(int descriptor)
{
    char link[64];
    char path[4096] = "";
    snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", descriptor);
    if (readlink(link, path, sizeof(path) - 1) < 0 || !strstr(path, ".nettrace"))
        return;
    close(creat("stalled", 0600));
    for (;;)
        syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

ssize_t write(int descriptor, const void *data, size_t size)
{
    stall_on_chunk(descriptor);
    return syscall(SYS_write, descriptor, data, size);
}

ssize_t pwrite(int descriptor, const void *data, size_t size, off_t offset)
{
    stall_on_chunk(descriptor);
    return syscall(SYS_pwrite64, descriptor, data, size, offset);
}

ssize_t writev(int descriptor, const struct iovec *parts, int count)
{
    stall_on_chunk(descriptor);
    return syscall(SYS_writev, descriptor, parts, count);
}
