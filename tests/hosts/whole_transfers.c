/* Spends long inside single system calls, which a pending signal would cut short. */
#include <sys/random.h>

#include "tests/hosts/host.h"

enum {
    SIZE = 32 << 20
};

static void scenario(void)
{
    char *buffer = malloc(SIZE);
    int zero = open("/dev/zero", O_RDONLY);
    CHECK(buffer && zero >= 0);
    for (int i = 0; i < 5; i++) {
        CHECK(read(zero, buffer, SIZE) == SIZE);
        CHECK(getrandom(buffer, SIZE, 0) == SIZE);
    }
    close(zero);
    free(buffer);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
