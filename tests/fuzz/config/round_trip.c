#include "tests/fuzz/config/round_trip.h"

#include <stdio.h>

static bool same_providers(const struct settings *a, const struct settings *b)
{
    bool same = a->runtime_providers.count == b->runtime_providers.count;
    for (size_t i = 0; same && i < a->runtime_providers.count; i++) {
        const struct provider *x = &a->runtime_providers.items[i];
        const struct provider *y = &b->runtime_providers.items[i];
        same = strcmp(x->name, y->name) == 0 && x->keywords == y->keywords &&
               x->level == y->level && strcmp(x->arguments, y->arguments) == 0;
    }
    return same;
}

void check_round_trip(const struct settings *settings)
{
    struct buf first = {0}, second = {0};
    struct settings again;
    struct error error = {0};
    settings_print(settings, &first);
    bool loads = settings_load_text(&again, buf_text(&first), &error);
    settings_print(&again, &second);
    if (!loads || strcmp(buf_text(&first), buf_text(&second)) != 0 ||
        !same_providers(settings, &again) || strcmp(settings->output, again.output) != 0) {
        fprintf(stderr, "%s\n%s\n%s\n", buf_text(&first), buf_text(&second), error.message);
        abort();
    }
    settings_release(&again);
    buf_release(&first);
    buf_release(&second);
}
