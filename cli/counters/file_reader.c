#include "cli/counters/file_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/counters/file_writer.h"
#include "cli/trace/text.h"
#include "config/words.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* dotnet-counters writes a tag's line breaks as they are. */
#define MOST_LINES_IN_A_ROW 16

struct parser {
    struct counter_sums *sums;
    struct buf source;
    struct buf label; /* with its tags */
    struct buf key;
};

static bool take_start(struct span *text, const char *start)
{
    size_t size = strlen(start);
    bool starts = text->size >= size && memcmp(text->at, start, size) == 0;
    *text = span_after(*text, starts ? size : 0);
    return starts;
}

bool counters_is_file(const char *path)
{
    char start[128] = "";
    struct stat status;
    int fd =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool was_read = read(fd, start, sizeof start - 1) > 0;
    close(fd);
    struct span text = span_of(start);
    take_start(&text, BYTE_ORDER_MARK);
    return was_read && (take_start(&text, COUNTERS_CSV_HEADER) ||
                        (take_start(&text, "{") && strstr(start, "\"TargetProcess\"")));
}

/* Takes the interval out of "NAME (UNIT / 5 sec)" and returns it; 0 where there is none. */
static double take_interval(struct buf *label)
{
    char *end = strstr(buf_text(label), " sec)");
    if (!end)
        return 0;
    char *start = end;
    while (start > (char *)label->data && start[-1] != ' ')
        start--;
    double seconds = strtod(start, NULL);
    if (!(seconds > 0 && isfinite(seconds)))
        return 0;
    label->size -= (size_t)(end + 1 - start);
    memmove(start, end + 1, strlen(end + 1));
    return seconds;
}

static bool add_value(struct parser *parser, bool is_rate, double value)
{
    struct counter_sums *sums = parser->sums;
    double weight = is_rate ? take_interval(&parser->label) : 1;
    if (!isfinite(value) || weight == 0)
        return true;
    buf_clear(&parser->key);
    text_put_visible(&parser->key, buf_text(&parser->source));
    size_t source_size = parser->key.size;
    buf_put_u8(&parser->key, '/');
    text_put_visible(&parser->key, buf_text(&parser->label));
    if (parser->key.failed || parser->source.failed || parser->label.failed ||
        !VEC_RESERVE(&sums->all, 1) || !VEC_RESERVE(&sums->seconds, 1))
        return false;
    bool added;
    const struct map_entry *source = map_add(&sums->sources, parser->key.data, source_size, &added);
    if (source && added)
        sums->seconds.items[sums->seconds.count++] = 0;
    const struct map_entry *series =
        source ? map_add(&sums->names, parser->key.data, parser->key.size, &added) : NULL;
    if (!series)
        return false;
    if (added)
        sums->all.items[sums->all.count++] =
            (struct counter_sum){is_rate, .source = map_index(&sums->sources, source)};
    struct counter_sum *sum = &sums->all.items[map_index(&sums->names, series)];
    sum->total += value;
    sum->weight += weight;
    if (sum->is_rate)
        sums->seconds.items[sum->source] = fmax(sums->seconds.items[sum->source], sum->weight);
    return true;
}

/* Removes and returns what follows the last comma. */
static struct span take_last_field(struct span *row)
{
    const char *comma = memrchr(row->at, ',', row->size);
    struct span field = span_after(*row, comma ? (size_t)(comma + 1 - row->at) : row->size);
    row->size = comma ? (size_t)(comma - row->at) : 0;
    return field;
}

/* dotnet-counters quotes nothing, so the last text of a row takes any commas that are left. */
static void take_text_field(struct span *row, bool is_last, struct buf *out)
{
    buf_clear(out);
    bool quoted = take_start(row, "\"");
    take_start(row, "'");
    while (row->size > 0 && (quoted || is_last || !take_start(row, ","))) {
        if (quoted && take_start(row, "\"") && (row->size == 0 || row->at[0] != '"')) {
            quoted = false;
            continue;
        }
        buf_put_u8(out, (uint8_t)row->at[0]);
        *row = span_after(*row, 1);
    }
}

static bool read_csv_row(struct parser *parser, struct span row, bool *is_rate, double *value)
{
    char digits[64];
    char *end;
    row.size -= row.size > 0 && row.at[row.size - 1] == '\r';
    struct span number = take_last_field(&row);
    struct span type = take_last_field(&row);
    snprintf(digits, sizeof digits, "%.*s", (int)MIN(number.size, sizeof digits), number.at);
    *value = strtod(digits, &end);
    *is_rate = word_is(type, "Rate");
    if (end == digits || *end || !(*is_rate || word_is(type, "Metric")))
        return false;
    take_text_field(&row, false, &parser->label); /* the time */
    take_text_field(&row, false, &parser->source);
    take_text_field(&row, true, &parser->label);
    return parser->label.size > 0;
}

static bool parse_csv(struct parser *parser, struct span text, struct error *error)
{
    size_t line = 1;
    size_t lines_in_row = 0;
    size_t looked_at = 0;
    /* A last line without its end is still being written, or was cut. */
    for (const char *end; (end = memchr(text.at + looked_at, '\n', text.size - looked_at));) {
        struct span row = {text.at, (size_t)(end - text.at)};
        bool is_rate;
        double value;
        looked_at = row.size + 1;
        lines_in_row++;
        if (read_csv_row(parser, row, &is_rate, &value)) {
            if (!add_value(parser, is_rate, value))
                return error_set_system(error, ENOMEM, "cannot hold its series");
        } else if (row.size > 1) {
            if (lines_in_row < MOST_LINES_IN_A_ROW && memchr(row.at, '[', row.size) &&
                !memchr(row.at, ']', row.size))
                continue;
            return error_set(error, "line %zu is not a time, a source, a name, a type and a number",
                             line);
        }
        text = span_after(text, looked_at);
        line += lines_in_row;
        looked_at = lines_in_row = 0;
    }
    return true;
}

static void put_json_tags(struct buf *label, const json_t *event)
{
    static const char *const keys[] = {"meterTags", "instrumentTags", "tags"};
    size_t start = label->size;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *tags = json_string_value(json_object_get(event, keys[i]));
        if (tags && tags[0])
            buf_printf(label, "%c%s", label->size > start ? ',' : '[', tags);
    }
    buf_put_text(label, label->size > start ? "]" : "");
    for (size_t i = start; i < label->size; i++)
        label->data[i] = label->data[i] == ',' ? ';' : label->data[i];
}

static bool read_json_event(struct parser *parser, json_t *event, size_t index, struct error *error)
{
    const char *source;
    const char *name;
    const char *type;
    json_t *value;
    if (json_unpack(event, "{ss ss ss so}", "provider", &source, "name", &name, "counterType",
                    &type, "value", &value) != 0 ||
        !(json_is_number(value) || json_is_null(value)))
        return error_set(error, "event %zu lacks a provider, a name, a counterType or a value",
                         index + 1);
    buf_clear(&parser->source);
    buf_clear(&parser->label);
    buf_put_text(&parser->source, source);
    buf_put_text(&parser->label, name);
    put_json_tags(&parser->label, event);
    return json_is_null(value) ||
           add_value(parser, strcmp(type, "Rate") == 0, json_number_value(value)) ||
           error_set_system(error, ENOMEM, "cannot hold its series");
}

static bool parse_json(struct parser *parser, struct span text, struct error *error)
{
    json_error_t fault;
    json_t *whole = json_loadb(text.at, text.size, JSON_DECODE_INT_AS_REAL, &fault);
    if (!whole)
        return error_set(error, "line %d, column %d: %s", fault.line, fault.column, fault.text);
    json_t *events = json_object_get(whole, "Events");
    bool ok = json_is_array(events) || error_set(error, "it has no array of Events");
    for (size_t i = 0; ok && i < json_array_size(events); i++)
        ok = read_json_event(parser, json_array_get(events, i), i, error);
    json_decref(whole);
    return ok;
}

bool counter_sums_parse(struct counter_sums *sums, const char *text, size_t size,
                        struct error *error)
{
    struct parser parser = {.sums = sums};
    struct span rest = {text, size};
    take_start(&rest, BYTE_ORDER_MARK);
    bool ok = take_start(&rest, COUNTERS_CSV_HEADER) ? parse_csv(&parser, rest, error)
                                                     : parse_json(&parser, rest, error);
    buf_release(&parser.source);
    buf_release(&parser.label);
    buf_release(&parser.key);
    return ok && (sums->all.count > 0 || error_set(error, "it holds no values"));
}

const char *counter_sums_name(const struct counter_sums *sums, size_t series)
{
    return map_key(&sums->names, &sums->names.entries.items[series]);
}

bool counter_sums_may_omit(const struct counter_sums *sums, const struct counter_sums *owner,
                           size_t series)
{
    const struct counter_sum *sum = &owner->all.items[series];
    const struct map_entry *source = &owner->sources.entries.items[sum->source];
    return sum->is_rate &&
           map_find(&sums->sources, map_key(&owner->sources, source), source->key_size);
}

double counter_sums_mean(const struct counter_sums *sums, const char *name)
{
    const struct map_entry *entry = map_find(&sums->names, name, strlen(name));
    if (!entry)
        return NAN;
    const struct counter_sum *sum = &sums->all.items[map_index(&sums->names, entry)];
    return sum->total / (sum->is_rate ? sums->seconds.items[sum->source] : sum->weight);
}

void counter_sums_release(struct counter_sums *sums)
{
    map_release(&sums->names);
    map_release(&sums->sources);
    VEC_RELEASE(&sums->all);
    VEC_RELEASE(&sums->seconds);
}
