/* A DAC that crashes, or with BAD_DAC_HANGS set never returns. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((visibility("default"))) int DllMain(void);
__attribute__((visibility("default"))) int CLRDataCreateInstance(void);

int DllMain(void)
{
    return 1;
}

int CLRDataCreateInstance(void)
{
    return getenv("BAD_DAC_HANGS") ? pause() : raise(SIGSEGV);
}
