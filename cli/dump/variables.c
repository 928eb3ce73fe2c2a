#include "cli/dump/variables.h"

#include "cli/dump/session.h"
#include "lib/base/utf16.h"

#define MAX_NAME 1024
#define MAX_VARIABLES 65536
#define IN_REGISTER 1

static void put_place(void *value, bool is_argument, struct buf *out)
{
    uint32_t count = 0, kind = 0;
    uint64_t address = 0;
    if (!DAC_CALL(value, DAC_VALUE_PLACE_COUNT, DAC_OUT(&count)) || count != 1 ||
        !DAC_CALL(value, DAC_VALUE_PLACE, 0, DAC_OUT(&kind), DAC_OUT(&address)))
        return;
    if (kind == IN_REGISTER)
        buf_put_text(out, is_argument ? "(<CLR reg>) " : "<CLR reg> ");
    else
        buf_printf(out, is_argument ? "(0x" LOWER ") " : "0x" LOWER " ", address);
}

/* For a larger structure dotnet-dump shows zeros, which it does not hold. */
static void put_value(void *value, struct buf *out)
{
    uint64_t bits = 0;
    uint32_t size = 0;
    bool is_read = DAC_CALL(value, DAC_VALUE_BYTES, sizeof bits, DAC_OUT(&size), DAC_OUT(&bits));
    if (size > sizeof bits)
        buf_printf(out, "<%u bytes>", size);
    else if (size == 0 || !is_read)
        buf_put_text(out, size ? "<unable to retrieve data>" : "<no data>");
    else
        buf_printf(out, "0x" LOWER, bits);
}

static void print_list(void *frame, bool are_arguments)
{
    uint32_t count = 0;
    (void)DAC_CALL(frame, are_arguments ? DAC_ARGUMENT_COUNT : DAC_LOCAL_COUNT, DAC_OUT(&count));
    if (count > 0)
        puts(are_arguments ? "    PARAMETERS:" : "    LOCALS:");
    for (uint32_t i = 0; i < MIN(count, MAX_VARIABLES); i++) {
        uint16_t name[MAX_NAME] = {0};
        uint32_t needed;
        void *value = NULL;
        (void)DAC_CALL(frame, are_arguments ? DAC_ARGUMENT : DAC_LOCAL, i, DAC_OUT(&value),
                       MAX_NAME, DAC_OUT(&needed), DAC_OUT(name));
        SCOPED(buf) line = {0};
        struct cursor units = cursor_over(name, sizeof name);
        utf16_decode(&line, name, utf16_length(&units));
        buf_put_text(&line, line.size ? " " : "");
        put_place(value, are_arguments, &line);
        buf_put_text(&line, line.size ? "= " : "");
        put_value(value, &line);
        dump_print("        %s", buf_text(&line));
        (void)DAC_CALL(value, DAC_RELEASE, 0);
    }
}

void dump_variables_print(void *frame, bool with_arguments, bool with_locals)
{
    if (with_arguments)
        print_list(frame, true);
    if (with_locals)
        print_list(frame, false);
    puts("");
}
