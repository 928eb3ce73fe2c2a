#include "cli/trace/redact.h"

#include <fnmatch.h>
#include <stdio.h>

#include "lib/base/ascii.h"
#include "lib/base/utf16.h"
#include "lib/events/request_events.h"
#include "lib/events/selftrace_events.h"
#include "lib/nettrace/limits.h"

#define RUNTIME "Microsoft-Windows-DotNETRuntime*"

enum treatment {
    DROP,
    KEEP,
    KEEP_FILE_NAME,   /* a path loses its folders */
    KEEP_IF_ONE_WORD, /* a program's name, and not its command line */
    KEEP_IF_NO_PATH,  /* text of which a path may be a part */
};

/* Providers and events are globs, and fields are whole words. The first match holds. */
static const struct safe_text {
    const char *provider;
    const char *event;
    enum treatment treatment;
    const char *fields;
} safe_texts[] = {
    {RUNTIME, "*", KEEP,
     "MethodNamespace MethodName MethodSignature TypeName ExceptionType Name FieldName "
     "CheckpointName NativeBuildId ManagedPdbSignature NativePdbSignature Data"},
    {RUNTIME, "*", KEEP_IF_NO_PATH, "AssemblyName FullyQualifiedAssemblyName ResultAssemblyName"},
    {RUNTIME, "*", KEEP_FILE_NAME, "ModuleILPath ModuleNativePath RuntimeDllPath"},
    {"Microsoft-DotNETCore-EventPipe", "*", KEEP, "OSInformation ArchInformation"},
    {"Universal.System", "ProcessSymbol", KEEP, "Name"},
    {"Universal.System", "*", KEEP_FILE_NAME, "FileName"},
    {"Universal.System", "*", KEEP_IF_NO_PATH, "SymbolMetadata"},
    {"Universal.System", "*", KEEP_IF_ONE_WORD, "Name"},
    {SELFTRACE_PROVIDER, "*", KEEP, "AgentVersion RunId Program Cause Unit Topic How Call Event"},
    {SELFTRACE_PROVIDER, "Provider", KEEP, "Name"},
    {SELFTRACE_PROVIDER, "Assembly", KEEP, "Name"},
    {SELFTRACE_PROVIDER, "*", KEEP, "TypeName"},
    {SELFTRACE_PROVIDER, "Pdb", KEEP, "Id Checksum"},
    {SELFTRACE_PROVIDER, "Pdb", KEEP_FILE_NAME, "Path Bundle"},
    {SELFTRACE_PROVIDER, "SourceFile", KEEP, "Checksum"},
    {SELFTRACE_PROVIDER, "SourceFile", KEEP_FILE_NAME, "Path"},
    {SELFTRACE_PROVIDER, "Line", KEEP, "Inlined"},
    {SELFTRACE_PROVIDER, "Trigger", KEEP, "Name Actions"},
    {SELFTRACE_PROVIDER, "Trigger", KEEP_IF_NO_PATH, "When"},
    {"System.Runtime", "EventCounters", KEEP, "Name DisplayName DisplayUnits CounterType Series"},
    {"System.Net.Http", "*", KEEP, "scheme"},
    {"Microsoft.AspNetCore.Hosting", "*", KEEP, "method"},
    {DIAGNOSTIC_SOURCE_PROVIDER, "*", KEEP, "SourceName EventName Key"},
};

/* An object or an array that is being read. */
struct container {
    const struct nettrace_field *next;
    const char *array_name; /* NULL for an object */
};

struct rewriting {
    const struct event_kind *kind;
    struct buf *out;
    struct map *ids;
    char key; /* of the argument whose value is next, in an event of the profile `requests` */
    struct cursor payload;
    struct cursor unwritten; /* from the first byte that is not dealt with yet */
    struct container open[NETTRACE_MAX_NESTING + 2];
    size_t depth;
};

static bool has_word(const char *words, const char *word)
{
    for (size_t size; *words; words += size + (words[size] == ' ')) {
        size = strcspn(words, " ");
        if (strncmp(words, word, size) == 0 && word[size] == '\0')
            return true;
    }
    return false;
}

static enum treatment treatment_of(const struct event_kind *kind, const char *field)
{
    for (const struct safe_text *safe = safe_texts; safe < safe_texts + COUNT_OF(safe_texts);
         safe++) {
        if (has_word(safe->fields, field) && fnmatch(safe->provider, kind->provider, 0) == 0 &&
            fnmatch(safe->event, kind->name, 0) == 0)
            return safe->treatment;
    }
    return DROP;
}

static const char *safe_part(const char *text, enum treatment treatment)
{
    const char *file_name = text;
    for (const char *at = text; (at = strpbrk(at, "/\\"));)
        file_name = ++at;
    if (treatment == KEEP_FILE_NAME)
        return file_name;
    bool may_keep =
        treatment == KEEP_IF_NO_PATH || (treatment == KEEP_IF_ONE_WORD && !strchr(text, ' '));
    return !text[0] || (may_keep && file_name == text) ? text : REDACTED_TEXT;
}

/* Arrays of small numbers are how bytes travel, and those may be text too. */
static bool may_hold_text(const struct nettrace_field *field, const struct nettrace_value *value)
{
    if (value->shape == NETTRACE_VALUE_TEXT)
        return field->kind != NETTRACE_TIME;
    return !value->name && field->kind >= NETTRACE_I8 && field->kind <= NETTRACE_U16;
}

/* Ids lead to a request's entries in logs and in other services' traces. */
static bool is_request_id(const struct event_kind *kind, const char *name)
{
    return strcmp(kind->provider, SELFTRACE_PROVIDER) == 0 &&
           (has_prefix(name, "TraceId") || has_prefix(name, "SpanId"));
}

static void put_value(struct buf *out, const struct nettrace_field *field,
                      const struct nettrace_value *value, enum treatment treatment,
                      struct cursor bytes)
{
    if (treatment == KEEP) {
        buf_put(out, bytes.at, bytes.left);
    } else if (field->kind == NETTRACE_STRING) {
        utf16_write(out, safe_part(value->text, treatment));
    } else if (field->kind == NETTRACE_UTF8) {
        const char *text = safe_part(value->text, treatment);
        buf_put_u16(out, (uint16_t)strlen(text));
        buf_put_text(out, text);
    } else {
        for (size_t i = 0; i < bytes.left; i++)
            buf_put_u8(out, 0);
    }
}

static size_t number_of(struct map *ids, const char *id, size_t size)
{
    return 1 + map_index(ids, map_add(ids, id, size, NULL));
}

/*
 * What pairs and counts requests and calls stays, with numbers of its own for their ids. The keys
 * are those of lib/events/request_events.h, where K is the first. Returns whether it wrote.
 */
static bool put_argument(struct rewriting *rewriting, const char *name, const char *text)
{
    char trace[33], span[17], id[sizeof "00---00" + sizeof trace + sizeof span];
    char key = strcmp(name, "Value") == 0 && text[0] ? rewriting->key : '\0';
    if (strcmp(name, "Key") == 0 && (rewriting->key || strcmp(text, "K") == 0))
        rewriting->key = strlen(text) == 1 ? text[0] : '?';
    if (strcmp(name, "ActivityName") == 0 && has_prefix(text, CONNECT_ACTIVITY))
        text = CONNECT_ACTIVITY;
    else if (key && strchr("KAP", key)) {
        if (sscanf(text, "%*2[0-9a-f]-%32[0-9a-f]-%16[0-9a-f]", trace, span) == 2) {
            size_t of_trace = number_of(rewriting->ids, trace, strlen(trace));
            snprintf(id, sizeof id, "00-%032zx-%016zx-00", of_trace,
                     number_of(rewriting->ids, span, strlen(span)));
        } else
            snprintf(id, sizeof id, "%zu", number_of(rewriting->ids, text, strlen(text)));
        text = id;
    } else if (!key || !strchr("MSWD", key))
        return false;
    utf16_write(rewriting->out, text);
    return true;
}

/* Follows the decoder through the description, and deals with the bytes that it has just read. */
static void visit(void *context, const struct nettrace_value *value)
{
    struct rewriting *rewriting = context;
    if (value->shape == NETTRACE_VALUE_OBJECT_END || value->shape == NETTRACE_VALUE_ARRAY_END) {
        rewriting->depth--;
        return;
    }
    struct container *container = &rewriting->open[rewriting->depth];
    const struct nettrace_field *field =
        container->array_name ? container->next : container->next++;
    const char *name = container->array_name ? container->array_name : field->name;
    struct cursor bytes =
        cursor_split(&rewriting->unwritten, rewriting->unwritten.left - rewriting->payload.left);
    if (field->kind == NETTRACE_STRING &&
        strcmp(rewriting->kind->provider, DIAGNOSTIC_SOURCE_PROVIDER) == 0 &&
        put_argument(rewriting, name, value->text))
        return;
    put_value(rewriting->out, field, value,
              may_hold_text(field, value) || is_request_id(rewriting->kind, name)
                  ? treatment_of(rewriting->kind, name)
                  : KEEP,
              bytes);
    if (value->shape == NETTRACE_VALUE_OBJECT_BEGIN || value->shape == NETTRACE_VALUE_ARRAY_BEGIN)
        rewriting->open[++rewriting->depth] = (struct container){
            field->children, value->shape == NETTRACE_VALUE_ARRAY_BEGIN ? name : NULL};
}

void redactor_start_file(struct redactor *redactor, const struct nettrace_header *header)
{
    redactor->catalog.by_type.count = 0;
    redactor->visitor.pointer_size = header->pointer_size;
}

/* Frames and places, which follow the fields that these describe. */
static bool ends_in_numbers(const struct nettrace_type *type)
{
    return strcmp(type->provider, SELFTRACE_PROVIDER) == 0 &&
           (type->event_id == SELFTRACE_EVENT_CONTEXT || type->event_id == SELFTRACE_EVENT_PLACE ||
            type->event_id == SELFTRACE_EVENT_LIVE_SITE);
}

/* Other undescribed bytes are left out, and so is a payload that does not fit its description. */
void redactor_apply(struct redactor *redactor, struct nettrace_event *event)
{
    struct cursor payload = cursor_over(event->payload, event->payload_size);
    struct rewriting rewriting = {
        .kind = catalog_kind_in_file(&redactor->catalog, event->type),
        .out = &redactor->payload,
        .ids = &redactor->ids,
        .payload = payload,
        .unwritten = payload,
    };
    size_t count;
    rewriting.open[0].next = event_kind_fields(rewriting.kind, event->type, &count);
    if (count == 0 && strcmp(rewriting.kind->provider, "Universal.Events") == 0) {
        /* Its events have no description, and each starts with this. */
        static const struct nettrace_field value = {.name = "Value", .kind = NETTRACE_VARUINT};
        rewriting.open[0].next = &value;
        count = 1;
    }
    redactor->visitor.visit = visit;
    redactor->visitor.context = &rewriting;
    buf_clear(rewriting.out);
    bool fits = nettrace_fields_decode(rewriting.open[0].next, count, &rewriting.payload,
                                       &redactor->visitor);
    if (ends_in_numbers(event->type))
        buf_put(rewriting.out, rewriting.payload.at, rewriting.payload.left);
    event->payload = rewriting.out->data;
    event->payload_size = fits ? (uint32_t)rewriting.out->size : 0;
}

void redactor_release(struct redactor *redactor)
{
    catalog_release(&redactor->catalog);
    buf_release(&redactor->visitor.text);
    buf_release(&redactor->payload);
    map_release(&redactor->ids);
}
