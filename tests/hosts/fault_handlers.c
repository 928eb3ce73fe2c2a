/* Has handlers of faults as .NET has, and then does to them what its argument names. */
#include <dlfcn.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "tests/hosts/host.h"

#define RUNTIMES_FLAGS (SA_SIGINFO | SA_RESTART | SA_ONSTACK)

typedef void handler(int number, siginfo_t *info, void *context);

static char *guard_page;
static __thread sigjmp_buf *resume;
static sem_t received;
static struct sigaction chained[2];
static atomic_int passed_on;
static atomic_long frame_distance;
static atomic_bool done;

/* It must see the host's own faults alone, with the mask that it asked for. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    sigset_t mask;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
    CHECK(sigismember(&mask, number) && !sigismember(&mask, SIGUSR1));
    frame_distance = (char *)context - (char *)__builtin_frame_address(0);
    if (info->si_code == SI_QUEUE && info->si_value.sival_int == number) {
        sem_post(&received);
        return;
    }
    CHECK(info->si_addr == guard_page && resume);
    siglongjmp(*resume, 1);
}

#define PASS_ON(index)                                                                             \
    static void pass_on_##index(int number, siginfo_t *info, void *context)                        \
    {                                                                                              \
        CHECK(info->si_addr == guard_page);                                                        \
        passed_on++;                                                                               \
        chained[index].sa_sigaction(number, info, context);                                        \
    }
PASS_ON(0)
PASS_ON(1)

static struct sigaction set(__typeof__(sigaction) *call, int number, handler *run, unsigned flags)
{
    struct sigaction old;
    CHECK(call(number, &(struct sigaction){.sa_sigaction = run, .sa_flags = (int)flags}, &old) ==
          0);
    return old;
}

static void fault(void)
{
    sigjmp_buf here;
    resume = &here;
    if (sigsetjmp(here, 1) == 0)
        *(volatile char *)guard_page = 1;
    resume = NULL;
}

static void *fault_and_burn(void *result)
{
    for (int i = 0; i < 300; i++) {
        fault();
        burn(0.0002);
    }
    return result;
}

/* The wild agent reads at each of these. */
static void *unload_until_done(void *result)
{
    while (!done)
        CHECK(dlclose(dlopen(NULL, RTLD_NOW)) == 0);
    return result;
}

static bool is_really_first(void)
{
    void *real[4] = {0};
    CHECK(syscall(SYS_rt_sigaction, SIGSEGV, NULL, real, 8) == 0);
    return real[0] == (void *)on_fault;
}

static void real_faults(void)
{
    pthread_t other = start_thread(fault_and_burn, NULL);
    fault_and_burn(NULL);
    join_thread(other);
    printf("the handler's frame is %ld bytes below its context\n", (long)frame_distance);
}

static void chaining(void)
{
    chained[0] = set(sigaction, SIGSEGV, pass_on_0, SA_SIGINFO);
    CHECK(chained[0].sa_sigaction == on_fault);
    fault_and_burn(NULL);
    CHECK(set(sigaction, SIGSEGV, on_fault, RUNTIMES_FLAGS).sa_sigaction == pass_on_0);
}

static void past_the_hooks(void)
{
    chained[0] =
        set(dlsym(dlopen("libc.so.6", RTLD_NOW), "sigaction"), SIGSEGV, pass_on_0, RUNTIMES_FLAGS);
    fault_and_burn(NULL);
    chained[1] = set(sigaction, SIGSEGV, pass_on_1, RUNTIMES_FLAGS);
    fault_and_burn(NULL);
}

static void one_shot(void)
{
    set(sigaction, SIGSEGV, on_fault, RUNTIMES_FLAGS | SA_RESETHAND);
    must_be_sampled();
    print_signals("before the fault");
    fault();
}

static void changing(void)
{
    pthread_t other = start_thread(unload_until_done, NULL);
    for (int i = 0; i < 100; i++) {
        usleep(100);
        CHECK(signal(SIGSEGV, i % 2 ? SIG_IGN : SIG_DFL) == (sighandler_t)(void *)on_fault);
        usleep(100);
        set(sigaction, SIGSEGV, on_fault, RUNTIMES_FLAGS);
    }
    done = true;
    join_thread(other);
}

static void blocked(void)
{
    sigset_t one;
    CHECK(sigemptyset(&one) == 0 && sigaddset(&one, SIGSEGV) == 0);
    CHECK(sigprocmask(SIG_BLOCK, &one, NULL) == 0);
    CHECK(sigqueue(getpid(), SIGSEGV, (union sigval){.sival_int = SIGSEGV}) == 0);
    must_be_sampled();
    CHECK(dlclose(dlopen(NULL, RTLD_NOW)) == 0);
    print_signals("while blocked");
    CHECK(sem_trywait(&received) != 0 && sigprocmask(SIG_UNBLOCK, &one, NULL) == 0);
    CHECK(sem_trywait(&received) == 0);
}

static void *send_faults(void *result)
{
    sigset_t all;
    CHECK(sigfillset(&all) == 0 && pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    for (int i = 0; i < 500; i++) {
        int number = i % 2 ? SIGSEGV : SIGBUS;
        CHECK(sigqueue(getpid(), number, (union sigval){.sival_int = number}) == 0);
        CHECK(sem_wait(&received) == 0);
    }
    done = true;
    return result;
}

static void sent(void)
{
    pthread_t sender = start_thread(send_faults, NULL);
    unload_until_done(NULL);
    join_thread(sender);
}

static void forked(void)
{
    pid_t child = fork();
    if (child == 0) {
        fault();
        print_signals("in the child");
        CHECK(is_really_first());
        execlp("grep", "grep", "SigIgn", "/proc/self/status", NULL);
    }
    CHECK(wait_for_child(child) == 0);
}

static void untouched(void)
{
    CHECK(is_really_first());
}

static void on_overflow(int number, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    puts("stack overflow");
    signal(number, SIG_DFL);
}

NOINLINE static void descend(volatile char *above) /* NOLINT(misc-no-recursion) */
{
    volatile char room[2048] = {*above};
    burn(0.00002);
    if (!done)
        descend(room);
    *above = room[0];
}

static void overflow(void)
{
    set(sigaction, SIGSEGV, on_overflow, RUNTIMES_FLAGS);
    must_be_sampled();
    descend(&(char){0});
}

static void (*chosen)(void);

static void scenario(void)
{
    static char room[32 * 1024];
    guard_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(sem_init(&received, 0, 0) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL) == 0);
    chosen();
    must_be_sampled();
    printf("%d faults were passed on\n", (int)passed_on);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
#define CASE(name) {#name, name}
        CASE(real_faults), CASE(chaining), CASE(past_the_hooks), CASE(one_shot),  CASE(changing),
        CASE(blocked),     CASE(sent),     CASE(forked),         CASE(untouched), CASE(overflow),
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (argc == 2 && strcmp(argv[1], cases[i].name) == 0)
            chosen = cases[i].run;
    CHECK(chosen);
    set(sigaction, SIGSEGV, on_fault, RUNTIMES_FLAGS);
    set(sigaction, SIGBUS, on_fault, SA_SIGINFO | SA_RESTART);
    return host_main(scenario);
}
