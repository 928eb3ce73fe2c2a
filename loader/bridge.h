/* Where the loader and the agent meet. Both come from one build, which the entry's name checks. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <ucontext.h>

/* Its default action is to do nothing, so a host that resets its handlers comes to no harm. */
#define SAMPLE_SIGNAL SIGURG

#define AGENT_FILE "libselftrace-agent.so"
#define AGENT_ENTRY "selftrace_agent_1"

struct read_guard {
    uint64_t mask_before;
    uintptr_t stack_floor; /* a caller whose frame lies below this has no room for a fault */
};

/* Reads of the host's memory whose faults are mended: see loader/faults.h. Async-signal-safe. */
struct guarded_reads {
    /* False where that is not safe now. `interrupted` is NULL outside the sample's handler. */
    bool (*open)(const ucontext_t *interrupted, struct read_guard *guard);
    bool (*read)(uintptr_t address, void *to, size_t size);
    void (*close)(const struct read_guard *guard);
};

struct sampled_thread;

/* What each thread keeps for the profile native-memory. It starts as zeros. */
struct byte_countdown {
    uint64_t left;
    uint64_t random;
};

struct loader_services {
    const char *program;          /* the entry assembly's name, else the executable's */
    const char *default_settings; /* the INI file beside the library */
    bool dotnet;
    bool dotnet_sdk;
    bool by_dotnet; /* the executable is `dotnet` */
    bool collected; /* the CMD of `selftrace collect -- CMD` */
    /* Opened by an attach or by selftrace_start, and not by a preload: it starts with no session.
     */
    bool late;
    /* Whether this value of `processes` selects the host. */
    bool (*selects)(const char *processes);
    /* Makes a thread that the hooks do not see. */
    int (*create_thread)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
    /*
     * Takes SAMPLE_SIGNAL back where the host has changed its action past the hooks. False while
     * that is not safe: no timer may run then.
     */
    bool (*guard_signal)(void);
    /* While true, the runtime's streaming threads do not sleep between their writes. */
    void (*hurry_runtime)(bool hurry);
    const struct guarded_reads *reads;
    /* These two are the caller's. The first may be NULL. */
    struct sampled_thread *(*own_thread)(void);
    struct byte_countdown *(*own_countdown)(void);
    /* Under glibc, it is then called when new libraries are relocated, before their constructors.
     */
    void (*watch_loads)(void (*loaded)(void));
};

enum ending {
    ENDING_EXIT,
    ENDING_QUICK_EXIT, /* by a call that a signal handler may make */
    ENDING_SIGNAL,
    ENDING_EXEC,
    ENDING_STOPPED
};

/* Room for an answer to a caller of selftrace.h. Its size may be 0. */
struct callers_text {
    char *at;
    size_t size;
};

/* Nothing here may be called in a forked child. "Safe" means async-signal-safe. */
struct agent_api {
    /* Reads the settings. False: the host is not to be traced, and nothing was changed. */
    bool (*prepare)(const struct loader_services *services);
    /* Starts the agent's threads, once the signal is handled. */
    bool (*start)(void);
    /* Whether the runtime is to be told of the agent's diagnostics port. */
    bool (*wants_runtime)(void);
    /* Whether it is also to be told to keep track of the methods that it inlines. */
    bool (*wants_inlined)(void);
    /* Where the port listens now; waits a short time for it. 0: nowhere. */
    socklen_t (*port_address)(struct sockaddr_un *address);
    /* Before `start`, where the runtime runs already: the agent will connect to it instead. */
    void (*join_runtime)(void);
    /* Makes the runtime's own calls of the function `name` go to `hook`. Also in a forked child. */
    bool (*redirect_runtime)(const char *name, uintptr_t hook);
    /* The runtime cannot reach the port: `call`, a literal, has failed with this errno. */
    void (*runtime_refused)(const char *call, int code);
    /* Waits until the runtime has been given a session's streams. */
    void (*await_session)(uint32_t timeout_ms);

    /* Safe. Whether the signal came from one of the agent's timers. */
    bool (*owns_signal)(const siginfo_t *info);
    /* Safe. */
    void (*take_sample)(const siginfo_t *info, const void *context);

    /* On the thread itself. NULL where it cannot be sampled. */
    struct sampled_thread *(*thread_begin)(bool blocked);
    void (*thread_end)(struct sampled_thread *thread);
    /*
     * Safe. Stops the thread's timer while it blocks the signal, so that none is left pending.
     * NULL means the caller, where it did not come through the hook.
     */
    void (*thread_block)(struct sampled_thread *thread, bool blocked);
    /* Safe. Stops the thread's timer for good. */
    void (*thread_forbid)(struct sampled_thread *thread);
    /* Once for each thread: memory that it may use as its alternate stack until thread_end. */
    stack_t (*thread_signal_stack)(struct sampled_thread *thread);

    /* The calls of selftrace.h, for any thread of the host. */
    int (*start_session)(const char *settings, const char *output, struct callers_text error);
    int (*stop_session)(uint32_t id);
    int (*snapshot)(uint32_t id, const char *name, struct callers_text path,
                    struct callers_text error);
    int (*mark)(const char *text);
    int (*label)(struct sampled_thread *caller, const char *key, const char *value);

    void (*before_unload)(void);
    void (*after_unload)(void);

    /* Ends the agent's threads, and starts them again. Calls may overlap; they are counted. */
    void (*pause)(void);
    void (*resume)(void);
    /* The host was refused a thread. Ends the trace and the agent's threads, if those matter. */
    void (*give_way)(void);
    /* As mlockall, but for the host's own memory alone. */
    int (*lock_memory)(int flags);
    /* Safe. The context of a fatal signal, from the thread that has it; NULL as that goes on. */
    void (*show_crash)(const void *context);
    /* Safe. Closes every trace, and waits a bounded time for that. */
    void (*finish)(enum ending ending, int code);
    /* Safe. Opens new traces, after an exec that failed or an ENDING_STOPPED that need not last. */
    void (*carry_on)(void);
};
