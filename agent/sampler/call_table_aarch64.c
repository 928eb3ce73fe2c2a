#include "agent/sampler/call_table.h"

#include <stddef.h>

/* It has only the newer calls, which all architectures share. */
const char *call_name_of_architecture(long number)
{
    (void)number;
    return NULL;
}
