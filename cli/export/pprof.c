#include "cli/export/pprof.h"

#include <zlib.h>

#include "cli/base/output_file.h"
#include "cli/base/text.h"
#include "cli/export/export.h"
#include "lib/base/clock.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define PIECE_BYTES (64U << 10)

/* Field numbers, by message. */
enum field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_COMMENT = 13,
    VALUE_TYPE_NAME = 1,
    VALUE_TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
};

static const char *const units[] = {
    [UNIT_NANOSECONDS] = "nanoseconds",
    [UNIT_BYTES] = "bytes",
    [UNIT_COUNT] = "count",
};

struct line {
    uint32_t function;
    uint32_t number;
};

/* One buffer for each depth of nesting. */
struct encoder {
    struct buf profile;
    struct buf message;
    struct buf inner;
    uint64_t string_count;
    struct map texts;     /* of labels and files, to their indexes */
    struct map functions; /* by the model's function and file; an id is 1 + the entry's index */
    struct map locations; /* by their lines, likewise */
    VEC(struct line) lines;
    struct buf location_ids;
};

static void put_number(struct buf *out, enum field field, uint64_t number)
{
    buf_put_varuint(out, (uint64_t)field << 3 | WIRE_VARINT);
    buf_put_varuint(out, MIN(number, INT64_MAX));
}

void protobuf_put_bytes(struct buf *out, unsigned field, struct buf *contents)
{
    buf_put_varuint(out, (uint64_t)field << 3 | WIRE_BYTES);
    buf_put_varuint(out, contents->size);
    buf_put(out, contents->data, contents->size);
    buf_clear(contents);
}

/* Returns its index. pprof prints strings as they are, so they are made safe for a terminal. */
static uint64_t add_string(struct encoder *encoder, const char *text)
{
    text_put_visible(&encoder->inner, text);
    protobuf_put_bytes(&encoder->profile, PROFILE_STRING, &encoder->inner);
    return encoder->string_count++;
}

static uint64_t add_text(struct encoder *encoder, const char *text, size_t size)
{
    bool added;
    struct map_entry *entry = map_add(&encoder->texts, text, size, &added);
    if (added)
        entry->value = add_string(encoder, map_key(&encoder->texts, entry));
    return entry->value;
}

/* pprof rewrites a name that is also given as the system's name, so none is. */
static uint32_t add_function(struct encoder *encoder, const struct model *model, struct location at)
{
    bool added;
    const struct map_entry *entry =
        map_add_u64(&encoder->functions, (uint64_t)at.file << 32 | at.function, &added);
    uint32_t id = (uint32_t)map_index(&encoder->functions, entry) + 1;
    if (!added)
        return id;
    struct buf *message = &encoder->message;
    const char *file = model_file_name(model, at.file);
    put_number(message, FUNCTION_ID, id);
    put_number(message, FUNCTION_NAME,
               add_string(encoder, model_function_name(model, at.function)));
    if (file)
        put_number(message, FUNCTION_FILE, add_text(encoder, file, strlen(file)));
    protobuf_put_bytes(&encoder->profile, PROFILE_FUNCTION, message);
    return id;
}

/* Of `lines`, which it empties: those of the inlined functions, and last that of their caller. */
static uint64_t add_location(struct encoder *encoder)
{
    bool added;
    const struct map_entry *entry = map_add(&encoder->locations, encoder->lines.items,
                                            encoder->lines.count * sizeof(struct line), &added);
    uint64_t id = map_index(&encoder->locations, entry) + 1;
    struct buf *message = &encoder->message;
    if (added) {
        put_number(message, LOCATION_ID, id);
        put_number(message, LOCATION_MAPPING, 1);
        VEC_FOREACH (line, &encoder->lines) {
            put_number(&encoder->inner, LINE_FUNCTION, line->function);
            if (line->number != 0)
                put_number(&encoder->inner, LINE_NUMBER, line->number);
            protobuf_put_bytes(message, LOCATION_LINE, &encoder->inner);
        }
        protobuf_put_bytes(&encoder->profile, PROFILE_LOCATION, message);
    }
    encoder->lines.count = 0;
    return id;
}

static void add_type(struct encoder *encoder, enum field field, const char *name, const char *unit)
{
    put_number(&encoder->message, VALUE_TYPE_NAME, add_string(encoder, name));
    put_number(&encoder->message, VALUE_TYPE_UNIT, add_string(encoder, unit));
    protobuf_put_bytes(&encoder->profile, field, &encoder->message);
}

/* Takes the text before the first of `ends`, and that sign. */
static uint64_t take_label_text(struct encoder *encoder, const char **labels, const char *ends)
{
    size_t size = strcspn(*labels, ends);
    uint64_t index = add_text(encoder, *labels, size);
    *labels += size + ((*labels)[size] != '\0');
    return index;
}

static void add_sample(struct encoder *encoder, const struct model *model,
                       const struct pprof_sample *sample)
{
    struct buf *message = &encoder->message;
    size_t depth;
    model_stack(model, sample->stack, &depth);
    while (depth-- > 0) {
        struct location at = stack_table_location(&model->stacks, sample->stack, depth);
        VEC_PUSH(&encoder->lines, (struct line){add_function(encoder, model, at), at.line});
        if (at.kind != FRAME_INLINED || depth == 0)
            buf_put_varuint(&encoder->location_ids, add_location(encoder));
    }
    protobuf_put_bytes(message, SAMPLE_LOCATIONS, &encoder->location_ids);
    put_number(message, SAMPLE_VALUE, sample->weight);
    for (const char *labels = sample->labels; *labels;) {
        uint64_t key = take_label_text(encoder, &labels, "=\n");
        uint64_t text = take_label_text(encoder, &labels, "\n");
        put_number(&encoder->inner, LABEL_KEY, key);
        put_number(&encoder->inner, LABEL_TEXT, text);
        protobuf_put_bytes(message, SAMPLE_LABEL, &encoder->inner);
    }
    protobuf_put_bytes(&encoder->profile, PROFILE_SAMPLE, message);
}

static void encode(struct encoder *encoder, const struct pprof_profile *source)
{
    const struct model *model = source->model;
    struct buf *profile = &encoder->profile, *message = &encoder->message;
    add_string(encoder, "");
    add_type(encoder, PROFILE_SAMPLE_TYPE, source->type, units[view_infos[source->view].unit]);
    bool is_native = source->view == VIEW_NATIVE_ALLOC || source->view == VIEW_NATIVE_LIVE;
    if (source->has_period_type && is_native)
        add_type(encoder, PROFILE_PERIOD_TYPE, "space", units[UNIT_BYTES]);
    else if (source->has_period_type)
        add_type(encoder, PROFILE_PERIOD_TYPE, "cpu", units[UNIT_NANOSECONDS]);
    put_number(profile, PROFILE_TIME_NANOS, model->start_unix_ms * NS_PER_MS + source->from_ns);
    put_number(profile, PROFILE_DURATION_NANOS, source->to_ns - source->from_ns);
    bool has_estimates = false;
    VEC_FOREACH (process, &model->processes)
        has_estimates |= source->view == VIEW_EXCEPTIONS && process->thrown.skipped > 0;
    if (has_estimates)
        put_number(profile, PROFILE_COMMENT,
                   add_string(encoder, "The total is exact, and the stacks are estimates."));

    /* Without a mapping that has its functions, pprof looks for the program's file. */
    put_number(message, MAPPING_ID, 1);
    put_number(message, MAPPING_FILE, add_string(encoder, process_name(model->processes.items)));
    put_number(message, MAPPING_HAS_FUNCTIONS, 1);
    protobuf_put_bytes(profile, PROFILE_MAPPING, message);

    for (size_t i = 0; i < source->sample_count; i++)
        add_sample(encoder, model, &source->samples[i]);
}

static void put_gzipped(struct buf *out, const struct buf *bytes)
{
    z_stream stream = {.next_in = bytes->data};
    int status = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                              Z_DEFAULT_STRATEGY);
    while (status == Z_OK) {
        buf_reserve(out, PIECE_BYTES);
        size_t left = bytes->size - stream.total_in;
        stream.avail_in = (uInt)MIN(left, PIECE_BYTES);
        stream.next_out = out->data + out->size;
        stream.avail_out = PIECE_BYTES;
        status = deflate(&stream, left <= PIECE_BYTES ? Z_FINISH : Z_NO_FLUSH);
        out->size += PIECE_BYTES - stream.avail_out;
    }
    /* zlib allocates by itself, and has no other way to fail here. */
    if (status != Z_STREAM_END)
        memory_exhausted();
    deflateEnd(&stream);
}

void pprof_encode(const struct pprof_profile *profile, struct buf *out)
{
    struct encoder encoder = {0};
    encode(&encoder, profile);
    put_gzipped(out, &encoder.profile);
    buf_release(&encoder.profile);
    buf_release(&encoder.message);
    buf_release(&encoder.inner);
    buf_release(&encoder.location_ids);
    map_release(&encoder.texts);
    map_release(&encoder.functions);
    map_release(&encoder.locations);
    VEC_RELEASE(&encoder.lines);
}

static bool write_file(struct recording *recording, enum view view, const char *path,
                       struct error *error)
{
    const struct model *model = &recording->model;
    struct output_file file;
    if (!output_file_open(&file, path, error))
        return false;
    SCOPED(buf) bytes = {0};
    SCOPED_VEC(struct pprof_sample) samples = {0};
    uint64_t *labelled = calloc(model->stacks.weights.count + 1, sizeof *labelled);
    const struct map *sets = &recording->label_sets;
    MAP_FOREACH (sum, &recording->labelled) {
        const struct labelled_stack *key = map_key(&recording->labelled, sum);
        if (key->view != view)
            continue;
        VEC_PUSH(&samples, (struct pprof_sample){key->stack, sum->value,
                                                 map_key(sets, &sets->entries.items[key->labels])});
        add_saturating(&labelled[key->stack], sum->value);
    }
    for (size_t i = 0; i < model->stacks.weights.count; i++) {
        struct pprof_sample sample = {(uint32_t)i,
                                      model->stacks.weights.items[i].of[view] - labelled[i], ""};
        if (sample.weight > 0)
            VEC_PUSH(&samples, sample);
    }
    free(labelled);
    pprof_encode(&(struct pprof_profile){model, view, view_names[view], false, model->from_ns,
                                         model->to_ns, samples.items, samples.count},
                 &bytes);
    bool ok = output_file_write(&file, bytes.data, bytes.size, error);
    return output_file_close(&file, ok, error);
}

const struct exporter pprof_exporter = {
    "pprof",           "pb.gz", "For `go tool pprof`.", write_file, .shape = EXPORT_LABELLED,
    .with_lines = true};
