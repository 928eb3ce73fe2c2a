/* Provider strings and clrevents, as dotnet-trace takes them. */
#pragma once

#include "config/settings.h"
#include "config/words.h"
#include "lib/events/providers.h"

#define PROVIDER_DEFAULT_LEVEL 4 /* informational */

/* With these, a request still fits the 64 KB of one message to the runtime, in UTF-16. */
#define PROVIDER_COUNT_LIMIT 256
#define PROVIDER_TEXT_LIMIT 24000

/*
 * Both add to settings->runtime_providers. A provider that is there already gets the keywords ORed
 * and the higher level; of two arguments with one key, the later holds.
 */
bool providers_add(struct settings *settings, struct span text, struct error *error);
bool providers_add_clr_events(struct settings *settings, struct span text, uint32_t level,
                              struct error *error);
/* Adds the keywords of always-on. Those that nothing else names are the budgeted ones. */
bool providers_add_always_on(struct settings *settings, struct error *error);
/*
 * Adds the profile `requests`, whose events the agent takes within max_overhead. Where their
 * provider is named as well, its filter gets theirs and all are recorded: call this again then.
 */
bool providers_add_requests(struct settings *settings, struct error *error);
bool providers_budget_requests(const struct settings *settings);
bool providers_have(const struct settings *settings, const char *name);
bool provider_level_parse(struct span text, uint32_t *level, struct error *error);
/* False where there was none of that name. */
bool providers_remove(struct settings *settings, const char *name);
void providers_release(struct settings *settings);
/* Appends a string that providers_add reads back. */
void provider_print(const struct provider *provider, struct buf *out);
/* The same for all of them, without what only always-on asks for. */
void providers_print(const struct settings *settings, struct buf *out);
