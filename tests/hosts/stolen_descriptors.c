/* Closes every descriptor that it does not know, then puts a file of its own on every number. */
#include <sys/stat.h>

#include "tests/hosts/host.h"

enum {
    DESCRIPTORS = 1024
};

static void scenario(void)
{
    burn(A_FEW_SAMPLES);
    for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++)
        close(descriptor);
    int own = open("own", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(own == 3);
    for (int descriptor = own + 1; descriptor < DESCRIPTORS; descriptor++)
        CHECK(dup2(own, descriptor) == descriptor);
    must_be_sampled();
    usleep(1500000); /* longer than the flush interval */

    struct stat status;
    CHECK(fstat(own, &status) == 0 && status.st_size == 0);
    for (int descriptor = own; descriptor < DESCRIPTORS; descriptor++)
        CHECK(close(descriptor) == 0);
}

int main(void)
{
    return host_main(scenario);
}
