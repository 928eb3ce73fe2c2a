/* Where the loader's glance gives an answer and the settings load, the two must agree. */
#include <stdlib.h>

#include "config/settings.h"
#include "loader/peek.h"
#include "tests/fuzz/fuzz.h"

/* The globs, with one comma after each. */
static char *normal_form(const char *processes)
{
    struct buf out = {0};
    for (const char *at = processes; *(at += strspn(at, ", \t"));) {
        size_t length = strcspn(at, ",");
        while (at[length - 1] == ' ' || at[length - 1] == '\t')
            length--;
        bool is_auto = length == 4 && strncasecmp(at, "auto", 4) == 0;
        buf_printf(&out, "%.*s,", (int)length, is_auto ? "auto" : at);
        at += length;
    }
    return buf_take_text(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf text = {0};
    struct settings settings;
    struct error error;
    char value[1024];
    buf_put(&text, data, size);
    bool loaded = settings_load_text(&settings, buf_text(&text), &error);
    if (peek_processes_in_text((char *)text.data, size, value, sizeof value) && loaded) {
        char *glanced = normal_form(value);
        char *parsed = normal_form(settings.processes);
        if (strcmp(glanced, parsed) != 0)
            abort();
        free(glanced);
        free(parsed);
    }
    settings_release(&settings);
    buf_release(&text);
    return 0;
}
