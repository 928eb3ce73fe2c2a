/* What the command reads: an agent's messages, and the names of sockets. */
#include "lib/control/stacks.h"
#include "lib/control/status.h"
#include "tests/fuzz/fuzz.h"

static void take_stacks(struct cursor payload)
{
    struct stacks stacks, again = {0};
    struct buf text = {0}, bytes = {0};
    struct error error;
    if (stacks_read(&stacks, &payload, &error)) {
        stacks_print(&stacks, stacks_plain_name, &text);
        for (size_t i = 0; i < text.size; i++)
            if (text.data[i] < ' ' && text.data[i] != '\n')
                abort();
        stacks_write(&stacks, &bytes);
        struct cursor written = cursor_over(bytes.data, bytes.size);
        if (!stacks_read(&again, &written, &error) || again.frames.count != stacks.frames.count)
            abort();
    }
    stacks_release(&stacks);
    stacks_release(&again);
    buf_release(&text);
    buf_release(&bytes);
}

static void take_status(struct cursor payload)
{
    struct status status;
    struct buf bytes = {0};
    struct error error;
    size_t size = payload.left;
    if (status_read(&status, &payload, &error))
        status_write(&status, &bytes);
    if (bytes.size > size)
        abort();
    status_release(&status);
    buf_release(&bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf name = {0};
    uint32_t pid;
    buf_put(&name, data, size);
    if (control_file_name_parse(buf_text(&name), &pid) && strchr(buf_text(&name), '/'))
        abort();
    buf_release(&name);

    struct control_message message;
    struct control_hello hello;
    struct error error;
    if (control_parse(data, size, CONTROL_ANSWER_LIMIT, &message, &error) != CONTROL_PARSE_WHOLE)
        return 0;
    if (message.kind == CONTROL_STACKS)
        take_stacks(message.payload);
    else if (message.kind == CONTROL_STATUS)
        take_status(message.payload);
    else
        control_hello_read(&hello, &message.payload);
    return 0;
}
