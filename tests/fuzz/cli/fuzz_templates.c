/* Two lines: a URL or a query, and a route's values. */
#include <stdlib.h>

#include "cli/analyses/http_status.h"
#include "cli/analyses/templates.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    SCOPED(buf) out = {0};
    char *values = text + strcspn(text, "\n");
    if (*values)
        *values++ = '\0';
    template_of_url(&out, text);
    template_of_query(&out, text);
    template_without_segment(&out, text, size % 4);
    template_of_routed_path(&out, text, values);
    templates_are_alike(text, values);
    if (!templates_are_alike(text, text) || http_status_parse(text) < 0)
        abort();
    free(text);
    return 0;
}
