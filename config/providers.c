#include "config/providers.h"

#include <inttypes.h>

#include "config/profiles.h"
#include "config/provider_arguments.h"
#include "config/values.h"
#include "lib/events/request_events.h"

enum {
    LEVEL_LOG_ALWAYS = 0,
    LEVEL_VERBOSE = 5
};

/* The names that dotnet-trace knows, its misspelt "managedheadcollect" included. */
static const struct {
    const char *name;
    unsigned bit;
} clr_keywords[] = {
    {"gc", 0},
    {"gchandle", 1},
    {"assemblyloader", 2},
    {"fusion", 2},
    {"loader", 3},
    {"jit", 4},
    {"ngen", 5},
    {"startenumeration", 6},
    {"endenumeration", 7},
    {"security", 10},
    {"appdomainresourcemanagement", 11},
    {"jittracing", 12},
    {"interop", 13},
    {"contention", 14},
    {"exception", 15},
    {"threading", 16},
    {"jittedmethodiltonativemap", 17},
    {"overrideandsuppressngenevents", 18},
    {"type", 19},
    {"gcheapdump", 20},
    {"gcsampledobjectallocationhigh", 21},
    {"gcheapsurvivalandmovement", 22},
    {"gcheapcollect", 23},
    {"managedheapcollect", 23},
    {"managedheadcollect", 23},
    {"gcheapandtypenames", 24},
    {"gcsampledobjectallocationlow", 25},
    {"perftrack", 29},
    {"stack", 30},
    {"threadtransfer", 31},
    {"debugger", 32},
    {"monitoring", 33},
    {"codesymbols", 34},
    {"eventsource", 35},
    {"compilation", 36},
    {"compilationdiagnostic", 37},
    {"methoddiagnostic", 38},
    {"typediagnostic", 39},
    {"jitinstrumentationdata", 40},
    {"profiler", 41},
    {"waithandle", 42},
    {"allocationsampling", 43},
};

bool provider_level_parse(struct span text, uint32_t *level, struct error *error)
{
    static const char *const names[] = {"logalways",     "critical", "error", "warning",
                                        "informational", "verbose",  NULL};
    uint64_t number = PROVIDER_DEFAULT_LEVEL;
    size_t index;
    if (text.size > 0 && is_digit(text.at[0])) {
        if (!number_parse(text, &number, error))
            return false;
    } else if (text.size > 0 && !word_is(text, "info")) {
        if (!word_choose(text, names, "level", &index, error))
            return false;
        number = index;
    }
    *level = (uint32_t)MIN(number, LEVEL_VERBOSE);
    return true;
}

static bool parse_keywords(struct span text, uint64_t *keywords, struct error *error)
{
    static const char hex[] = "0123456789abcdef";
    *keywords = word_is(text, "*") ? UINT64_MAX : 0;
    if (*keywords)
        return true;
    bool prefixed = text.size > 2 && text.at[0] == '0' && to_lower(text.at[1]) == 'x';
    for (size_t i = prefixed ? 2 : 0; i < text.size; i++) {
        const char *digit = strchr(hex, to_lower(text.at[i]));
        if (!digit || *keywords >> 60)
            return error_set(error, "the keywords '%.*s' are not a hexadecimal number of 64 bits",
                             SPAN_SHOWN(text));
        *keywords = *keywords << 4 | (uint64_t)(digit - hex);
    }
    return true;
}

/* Unlike our own words, My_Source and My-Source are two providers. */
static bool same_name(struct span a, const char *b)
{
    for (size_t i = 0; i < a.size; i++) {
        if (to_lower(a.at[i]) != to_lower(b[i]))
            return false;
    }
    return b[a.size] == '\0';
}

static struct provider *find(const struct settings *settings, struct span name)
{
    VEC_FOREACH (provider, &settings->runtime_providers) {
        if (same_name(name, provider->name))
            return provider;
    }
    return NULL;
}

static struct provider *merge(struct settings *settings, struct span name, uint64_t keywords,
                              uint32_t level, struct error *error)
{
    struct provider *known = find(settings, name);
    if (same_name(name, RUNTIME_PROVIDER))
        settings->budgeted_keywords &= ~keywords;
    if (known) {
        known->keywords |= keywords;
        /* The runtime takes level 0 as "every level". */
        bool all_levels = known->level == LEVEL_LOG_ALWAYS || level == LEVEL_LOG_ALWAYS;
        known->level = all_levels ? LEVEL_LOG_ALWAYS : MAX(known->level, level);
        return known;
    }
    if (settings->runtime_providers.count == PROVIDER_COUNT_LIMIT) {
        error_set(error, "over the limit of %d providers", PROVIDER_COUNT_LIMIT);
        return NULL;
    }
    /* The runtime matches names exactly, and dotnet-trace merges them in any letter case. */
    if (same_name(name, RUNTIME_PROVIDER))
        name = span_of(RUNTIME_PROVIDER);
    else if (same_name(name, SAMPLE_PROFILER_PROVIDER))
        name = span_of(SAMPLE_PROFILER_PROVIDER);
    struct provider added = {strndup(name.at, name.size), keywords, level, strdup("")};
    if (added.name && added.arguments && VEC_PUSH(&settings->runtime_providers, added))
        return &settings->runtime_providers.items[settings->runtime_providers.count - 1];
    free(added.name);
    free(added.arguments);
    error_set(error, "out of memory");
    return NULL;
}

static bool check_size(struct settings *settings, struct error *error)
{
    size_t size = 0;
    VEC_FOREACH (provider, &settings->runtime_providers)
        size += strlen(provider->name) + strlen(provider->arguments);
    return size <= PROVIDER_TEXT_LIMIT ||
           error_set(error, "the providers' names and arguments are over the limit of %d bytes",
                     PROVIDER_TEXT_LIMIT);
}

static bool add_one(struct settings *settings, struct span text, struct error *error)
{
    struct span name = span_split(&text, ":");
    if (name.size == 0)
        return error_set(error,
                         "a provider has no name; write Name[:keywords[:level[:key=value]]]");
    if (span_has_any(name, "\"';=#") || span_has_invisible(name) || starts_with_curly_quote(name))
        return error_set(error,
                         "'%.*s' is not a provider's name; put commas between providers, and "
                         "quotation marks around an argument's value that holds one",
                         SPAN_SHOWN(name));
    uint64_t keywords;
    uint32_t level;
    if (!parse_keywords(span_split(&text, ":"), &keywords, error) ||
        !provider_level_parse(span_split(&text, ":"), &level, error))
        return error_prefix(error, "%.*s", SPAN_SHOWN(name));
    struct provider *provider = merge(settings, name, keywords, level, error);
    if (!provider)
        return false;
    if (!provider_arguments_merge(&provider->arguments, text, error))
        return error_prefix(error, "%.*s", SPAN_SHOWN(name));
    return check_size(settings, error);
}

bool providers_add(struct settings *settings, struct span text, struct error *error)
{
    while (text.size > 0) {
        struct span one = span_split(&text, ",");
        if (one.size > 0 && !add_one(settings, one, error))
            return false;
    }
    return true;
}

bool providers_add_always_on(struct settings *settings, struct error *error)
{
    const struct provider *known = find(settings, span_of(RUNTIME_PROVIDER));
    uint64_t named = known ? known->keywords & ~settings->budgeted_keywords : 0;
    if (!merge(settings, span_of(RUNTIME_PROVIDER), ALWAYS_ON_KEYWORDS, PROVIDER_DEFAULT_LEVEL,
               error))
        return false;
    settings->always_on = true;
    settings->budgeted_keywords = (uint64_t)ALWAYS_ON_KEYWORDS & ~named;
    return true;
}

bool providers_add_requests(struct settings *settings, struct error *error)
{
    struct provider *named = find(settings, span_of(DIAGNOSTIC_SOURCE_PROVIDER));
    settings->requests = true;
    if (!named)
        return true;
    named->keywords |= REQUEST_KEYWORDS;
    named->level =
        named->level == LEVEL_LOG_ALWAYS ? named->level : MAX(named->level, REQUEST_LEVEL);
    return provider_arguments_add_lines(&named->arguments, REQUEST_FILTER_KEY,
                                        REQUEST_FILTER REQUEST_FILTER_OF_EF, error);
}

bool providers_have(const struct settings *settings, const char *name)
{
    return find(settings, span_of(name)) != NULL;
}

bool providers_budget_requests(const struct settings *settings)
{
    return settings->requests && !providers_have(settings, DIAGNOSTIC_SOURCE_PROVIDER);
}

static bool add_clr_keyword(struct span name, uint64_t *keywords, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(clr_keywords); i++) {
        if (word_is(name, clr_keywords[i].name)) {
            *keywords |= UINT64_C(1) << clr_keywords[i].bit;
            return true;
        }
    }
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(clr_keywords); i++)
        suggestion_offer(&suggestion, clr_keywords[i].name);
    error_set(error, "unknown keyword '%.*s'", SPAN_SHOWN(name));
    return suggestion_append(&suggestion, "use names such as gc, jit, exception or contention",
                             error);
}

bool providers_add_clr_events(struct settings *settings, struct span text, uint32_t level,
                              struct error *error)
{
    uint64_t keywords = 0;
    while (text.size > 0) {
        struct span name = span_split(&text, "+,");
        if (name.size > 0 && !add_clr_keyword(name, &keywords, error))
            return false;
    }
    return keywords == 0 || (merge(settings, span_of(RUNTIME_PROVIDER), keywords, level, error) &&
                             check_size(settings, error));
}

static void provider_release(struct provider *provider)
{
    free(provider->name);
    free(provider->arguments);
}

bool providers_remove(struct settings *settings, const char *name)
{
    struct provider *provider = find(settings, span_of(name));
    if (!provider)
        return false;
    provider_release(provider);
    struct provider *last = &settings->runtime_providers.items[--settings->runtime_providers.count];
    memmove(provider, provider + 1, (size_t)(last - provider) * sizeof *provider);
    return true;
}

void providers_release(struct settings *settings)
{
    VEC_FOREACH (provider, &settings->runtime_providers)
        provider_release(provider);
    VEC_RELEASE(&settings->runtime_providers);
}

void provider_print(const struct provider *provider, struct buf *out)
{
    buf_printf(out, "%s:0x%" PRIX64 ":%" PRIu32, provider->name, provider->keywords,
               provider->level);
    if (provider->arguments[0]) {
        buf_put_u8(out, ':');
        provider_arguments_print(provider->arguments, out);
    }
}

void providers_print(const struct settings *settings, struct buf *out)
{
    const char *separator = "";
    VEC_FOREACH (provider, &settings->runtime_providers) {
        struct provider named = *provider;
        if (settings->always_on && strcmp(named.name, RUNTIME_PROVIDER) == 0) {
            named.keywords &= ~settings->budgeted_keywords;
            if (!named.keywords && !*named.arguments && named.level == PROVIDER_DEFAULT_LEVEL)
                continue;
        }
        buf_put_text(out, separator);
        provider_print(&named, out);
        separator = ", ";
    }
}
