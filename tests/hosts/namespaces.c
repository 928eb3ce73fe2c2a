/* Makes calls that the kernel grants only to a process with one thread, and changes its user. */
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>

#include "tests/hosts/host.h"

#define SHOW(call) printf(#call ": %s\n", (call) == 0 ? "done" : strerror(errno))

static int write_file(const char *path, const char *text)
{
    int file = open(path, O_WRONLY);
    ssize_t written = write(file, text, strlen(text));
    close(file);
    return written < 0 ? -1 : 0;
}

static int join_own_mount_namespace(void)
{
    int space = open("/proc/self/ns/mnt", O_RDONLY);
    int result = setns(space, CLONE_NEWNS);
    close(space);
    return result;
}

static int drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {0};
    return (int)syscall(SYS_capset, &header, none);
}

static void scenario(void)
{
    char map[64];
    snprintf(map, sizeof(map), "0 %u 1", getuid());
    burn(A_FEW_SAMPLES);
    SHOW(setresuid(getuid(), getuid(), getuid()));
    SHOW(setgid(getgid()));
    SHOW(unshare(CLONE_NEWUSER));
    SHOW(write_file("/proc/self/uid_map", map));
    SHOW(unshare(CLONE_NEWNS));
    SHOW(join_own_mount_namespace());
    SHOW(drop_capabilities());
    SHOW(setuid(getuid()));
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
