/* Empties a plugin's file once it is unloaded: a mapping of it that is still read gives SIGBUS. */
#include <limits.h>
#include <sys/sendfile.h>

#include "tests/hosts/use_plugin.h"

static void scenario(void)
{
    char original[PATH_MAX];
    snprintf(original, sizeof(original), "%s/libhost_red.so", getenv("PROGRAMS"));
    while (thread_cpu_seconds() < 1.2) {
        int from = open(original, O_RDONLY);
        int to = open("copy.so", O_WRONLY | O_CREAT, 0700);
        CHECK(from >= 0 && to >= 0 && sendfile(to, from, NULL, 1 << 24) > 0);
        close(from);
        close(to);
        use_plugin("./copy.so", 5000000);
        CHECK(truncate("copy.so", 0) == 0);
    }
    CHECK(unlink("copy.so") == 0);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
