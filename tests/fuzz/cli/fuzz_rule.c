/* A rule of --fail-on is refused with a message, or has a measure and a sound limit. */
#include <math.h>

#include "cli/diff/rule.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = size > 0 ? strndup((const char *)data, size) : strdup("");
    struct rule rule;
    struct error error = {0};
    bool ok = rule_parse(&rule, text, &error) && rule_settle(&rule, VIEW_CPU, &error);
    if (ok ? rule.measure >= MEASURE_COUNT || !isfinite(rule.limit) || rule.limit < 0
           : !error.message[0])
        abort();
    rule_release(&rule);
    free(text);
    return 0;
}
