/* A list of counters is refused with a message, or its normal form reads back as itself. */
#include "lib/counters/list.h"
#include "tests/fuzz/fuzz.h"

static bool normalise(const char *text, size_t size, struct buf *out)
{
    struct counter_list list = {0};
    struct error error = {0};
    bool ok = counter_list_add(&list, text, size, &error);
    if (!ok && !error.message[0])
        abort();
    counter_list_print(&list, out);
    counter_list_find(&list, "Shop", "orders", true);
    counter_list_release(&list);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf first = {0};
    struct buf second = {0};
    if (normalise((const char *)data, size, &first) &&
        (!normalise(buf_text(&first), first.size, &second) ||
         strcmp(buf_text(&first), buf_text(&second)) != 0))
        abort();
    buf_release(&first);
    buf_release(&second);
    return 0;
}
