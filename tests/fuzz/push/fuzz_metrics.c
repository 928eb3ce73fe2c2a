/* No name or tag of a gauge, the input's three lines, can add a line to a scrape or end a label. */
#include "cli/push/process_metrics.h"
#include "lib/base/utf16.h"
#include "lib/counters/list.h"
#include "tests/fuzz/fuzz.h"

enum {
    GAUGE_EVENT = 5,
    LINES = 3, /* the help, the type and the value */
};

static void check(const char *text)
{
    size_t lines = 0;
    bool quoted = false;
    for (const char *at = text; *at; at++) {
        lines += *at == '\n';
        if (lines == LINES - 1 && *at == '\\')
            at++;
        else if (lines == LINES - 1 && *at == '"')
            quoted = !quoted;
    }
    if (lines != LINES || quoted)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *input = size > 0 ? strndup((const char *)data, size) : strdup("");
    char *rest = input;
    const char *name = strsep(&rest, "\n");
    const char *unit = strsep(&rest, "\n");
    const char *const texts[] = {"SHARED", name, "", name, unit ? unit : "", rest ? rest : "", "1"};
    struct buf payload = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        utf16_write(&payload, texts[i]);
    struct nettrace_type type = {
        .provider = COUNTERS_METER_PROVIDER, .name = "", .event_id = GAUGE_EVENT};
    struct process_metrics metrics = {0};
    process_metrics_take(&metrics,
                         &(struct nettrace_event){.type = &type,
                                                  .payload = payload.data,
                                                  .payload_size = (uint32_t)payload.size});
    struct metric_set *set = &metrics.set;
    buf_clear(&payload);
    metric_sets_print(&(metric_sets){&set, 1, 1}, &payload);
    check(buf_text(&payload));
    process_metrics_release(&metrics);
    buf_release(&payload);
    free(input);
    return 0;
}
