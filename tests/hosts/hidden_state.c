/* Relies on libc's hidden state, which a library in the same process could disturb. */
#include <dlfcn.h>
#include <locale.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "tests/hosts/host.h"

static void scenario(void)
{
    CHECK(dlerror() == NULL);
    CHECK(dlsym(RTLD_DEFAULT, "_Unwind_RaiseException") == NULL);
    CHECK(dlsym(RTLD_DEFAULT, "LZ4_versionNumber") == NULL);
    char words[] = "one two";
    strtok(words, " ");
    time_t epoch = 0;
    const struct tm *date = gmtime(&epoch);

    errno = EDOM;
    must_be_sampled();
    CHECK(errno == EDOM);
    join_thread(start_thread(sampled_thread, NULL));
    usleep(1200000); /* longer than the flush interval */

    char name[16];
    CHECK(prctl(PR_GET_NAME, name) == 0);
    CHECK(dlerror() != NULL);
    printf("word %s, year %d, random %ld, locale %s, umask %o, name %s, dumpable %d\n",
           strtok(NULL, " "), date->tm_year, random(), setlocale(LC_ALL, NULL), umask(0), name,
           prctl(PR_GET_DUMPABLE));
}

int main(void)
{
    return host_main(scenario);
}
