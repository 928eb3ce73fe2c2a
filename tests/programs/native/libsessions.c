// Starts one more session in a preloaded host.
#include <dlfcn.h>

#include "include/selftrace.h"

int start_session(const char *settings);

int start_session(const char *settings)
{
    __typeof__(&selftrace_start) start = dlsym(RTLD_DEFAULT, "selftrace_start");
    struct selftrace_start_options options = SELFTRACE_OPTIONS(start, .settings = settings);
    return start && start(&options) > 0;
}
