#include "agent/sampler/call_table.h"

#include <stddef.h>

#include "lib/base/macros.h"

static const char *const names[] = {
    CALL(open),   CALL(stat),  CALL(lstat),  CALL(poll),     CALL(access),
    CALL(select), CALL(pause), CALL(fork),   CALL(vfork),    CALL(rename),
    CALL(mkdir),  CALL(rmdir), CALL(unlink), CALL(readlink), CALL(epoll_wait),
};

const char *call_name_of_architecture(long number)
{
    return (size_t)number < COUNT_OF(names) ? names[number] : NULL;
}
