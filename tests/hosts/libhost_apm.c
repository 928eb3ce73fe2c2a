/* Stands for a vendor's CLR profiler: it says that the runtime asked for it, and declines. */
#include <stdio.h>

unsigned DllGetClassObject(const void *class_id, const void *interface_id, void **factory);

unsigned DllGetClassObject(const void *class_id, const void *interface_id, void **factory)
{
    (void)class_id;
    (void)interface_id;
    puts("the profiler was asked for");
    fflush(stdout);
    *factory = NULL;
    return 0x80040111; /* CLASS_E_CLASSNOTAVAILABLE */
}
