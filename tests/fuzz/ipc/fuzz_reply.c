#include <stdlib.h>

#include "lib/ipc/message.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ipc_reply reply;
    enum ipc_answer answer = ipc_read_tracing_reply(data, size, &reply);
    if ((answer == IPC_ACCEPTED || answer == IPC_REFUSED) && reply.size > size)
        abort();
    if (size >= IPC_GREETING_SIZE && ipc_is_greeting(data) && answer != IPC_MALFORMED)
        abort();
    struct buf version = {0};
    if (ipc_read_reply(data, size, &reply) == IPC_ACCEPTED &&
        ipc_read_runtime_version(reply.payload, &version) && answer != IPC_ACCEPTED)
        abort();
    buf_release(&version);
    return 0;
}
