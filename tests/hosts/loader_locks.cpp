/* Holds the locks of the dynamic loader, malloc and the C++ unwinder on many threads, and forks. */
#include <execinfo.h>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tests/hosts/use_plugin.h"

static void load()
{
    use_plugin("libhost_red.so", 1000);
    use_plugin("libhost_blue.so", 1000);
}

static void allocate()
{
    std::vector<std::string> strings;
    for (size_t size = 1; size < 1000000; size *= 2)
        strings.emplace_back(size, 'x');
}

static void throw_and_catch()
{
    try {
        throw std::runtime_error("expected");
    } catch (const std::runtime_error &) {
        void *frames[16];
        CHECK(backtrace(frames, 16) > 1);
    }
}

static void create_thread()
{
    std::thread(throw_and_catch).join();
}

static void fork_child()
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(wait_for_child(child) == 0);
}

static void repeat(void (*work)())
{
    while (thread_cpu_seconds() < 0.25)
        work();
}

static void scenario()
{
    std::vector<std::thread> threads;
    for (auto work : {load, allocate, throw_and_catch, create_thread, fork_child})
        threads.emplace_back(repeat, work);
    for (std::thread &thread : threads)
        thread.join();
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
