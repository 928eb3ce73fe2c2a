#include "cli/formats/formats.h"

const struct exporter nettrace_exporter = {
    "nettrace", "nettrace", "One whole file for PerfView and dotnet-trace, even from cut chunks.",
    .write = NULL};

#define LIST(name) &name##_exporter,

const struct exporter *const formats[] = {FORMATS(LIST)};

const char *format_names[COUNT_OF(formats) + 1];
char formats_beside_help[256];

/* Options are static data, which C cannot derive from a table. */
__attribute__((constructor)) static void fill_in_options(void)
{
    SCOPED(buf) others = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        format_names[i] = formats[i]->name;
        if (i > 0 && formats[i]->write)
            buf_printf(&others, "%s%s", others.size > 0 ? ", " : "", formats[i]->name);
    }
    snprintf(formats_beside_help, sizeof formats_beside_help,
             "Beside the nettrace file, also write %s or %s.", buf_text(&others), formats[0]->name);
}

void formats_describe(struct buf *out)
{
    buf_put_u8(out, '\n');
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        buf_printf(out, "  %-11s %s\n", formats[i]->name, formats[i]->help);
}

void formats_put_names(struct buf *out)
{
    for (size_t i = 0; format_names[i]; i++)
        buf_printf(out, "%s%s", i == 0 ? "" : format_names[i + 1] ? ", " : " or ", format_names[i]);
}
