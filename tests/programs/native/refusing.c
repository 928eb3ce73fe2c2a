// refusing CALL[,CALL...] COMMAND...: runs it as a container's seccomp profile would, with EPERM.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct {
    const char *name;
    unsigned number;
} calls[] = {
    {"close_range", SYS_close_range},   {"get_robust_list", SYS_get_robust_list},
    {"membarrier", SYS_membarrier},     {"perf_event_open", SYS_perf_event_open},
    {"timer_create", SYS_timer_create}, {"process_vm_readv", SYS_process_vm_readv},
    {"unshare", SYS_unshare},           {"ptrace", SYS_ptrace},
};

static int refuse(unsigned number)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {.len = sizeof rules / sizeof *rules, .filter = rules};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static int refuse_named(const char *name)
{
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (strcmp(name, calls[i].name) == 0)
            return refuse(calls[i].number);
    errno = ENOSYS;
    return -1;
}

int main(int argc, char **argv)
{
    if (argc < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return 125;
    for (const char *name; (name = strsep(&argv[1], ","));) {
        if (refuse_named(name) != 0) {
            perror(name);
            return 125;
        }
    }
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 127;
}
