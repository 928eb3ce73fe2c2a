/*
 * Takes the agent's place and passes all on to it, but after each sample reads memory that is gone,
 * as a real one does only rarely. It ends by writing how often it could to the file "reads".
 */
#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "loader/bridge.h"
#include "tests/hosts/host.h"

enum {
    ROUNDS = 10
};

struct agent_api selftrace_agent_1;
static const struct agent_api *agent;
static struct loader_services services;
static atomic_uint opened, refused;
static uintptr_t beyond_file;

NOINLINE static void read_at_floor(uintptr_t floor)
{
    const size_t own_frame = 128;
    size_t room = (uintptr_t)__builtin_frame_address(0) - floor;
    if (room > own_frame && room < 65536)
        CHECK(!services.reads->read(8, __builtin_alloca(room - own_frame), 1));
}

/* After a signal that was sent to the host, every read fails. None may give wrong bytes. */
static void read_wildly(const ucontext_t *interrupted)
{
    static const char text[] = "more than one word";
    const uintptr_t gone[] = {8, beyond_file, UINTPTR_MAX / 3};
    struct read_guard guard;
    if (!services.reads->open(interrupted, &guard)) {
        refused++;
        return;
    }
    bool could_read = false;
    for (size_t i = 0; i < ROUNDS * COUNT_OF(gone); i++) {
        char copy[sizeof text] = "";
        CHECK(!services.reads->read(gone[i % COUNT_OF(gone)], copy, sizeof copy));
        if (interrupted)
            read_at_floor(guard.stack_floor);
        could_read = services.reads->read((uintptr_t)text, copy, sizeof copy);
        CHECK(!could_read || memcmp(copy, text, sizeof text) == 0);
    }
    services.reads->close(&guard);
    opened += could_read;
}

static void take_sample(const siginfo_t *info, const void *context)
{
    agent->take_sample(info, context);
    read_wildly(context);
}

/* As a thread that raises an event does, outside any handler. */
static void before_unload(void)
{
    read_wildly(NULL);
    agent->before_unload();
}

static bool prepare(const struct loader_services *given)
{
    services = *given;
    services.dotnet = false;
    return agent->prepare(&services);
}

static void finish(enum ending ending, int code)
{
    agent->finish(ending, code);
    char counts[32];
    int size = snprintf(counts, sizeof counts, "%u %u", opened, refused);
    int file = open("reads", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    CHECK(write(file, counts, (size_t)size) == size && close(file) == 0);
}

__attribute__((constructor)) static void take_place(void)
{
    int empty = memfd_create("empty", 0);
    beyond_file = (uintptr_t)mmap(NULL, 1, PROT_READ, MAP_SHARED, empty, 0);
    CHECK(close(empty) == 0);
    agent = dlsym(dlopen(getenv("REAL_AGENT"), RTLD_NOW), AGENT_ENTRY);
    CHECK(agent);
    selftrace_agent_1 = *agent;
    selftrace_agent_1.prepare = prepare;
    selftrace_agent_1.take_sample = take_sample;
    selftrace_agent_1.before_unload = before_unload;
    selftrace_agent_1.finish = finish;
}
