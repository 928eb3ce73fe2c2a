#include "cli/export/pprof.h"

#include <errno.h>
#include <zlib.h>

#include "cli/export/output_file.h"
#include "cli/trace/text.h"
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
    VALUE_TYPE_NAME = 1,
    VALUE_TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUE = 2,
    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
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

/* One buffer for each depth of nesting. */
struct encoder {
    struct buf profile;
    struct buf message;
    struct buf inner;
    uint64_t string_count;
};

static void put_number(struct buf *out, enum field field, uint64_t number)
{
    buf_put_varuint(out, (uint64_t)field << 3 | WIRE_VARINT);
    buf_put_varuint(out, MIN(number, INT64_MAX));
}

/* Empties `contents`. */
static void put_bytes(struct buf *out, enum field field, struct buf *contents)
{
    buf_put_varuint(out, (uint64_t)field << 3 | WIRE_BYTES);
    buf_put_varuint(out, contents->size);
    buf_put(out, contents->data, contents->size);
    out->failed |= contents->failed;
    buf_clear(contents);
}

/* Returns its index. pprof prints strings as they are, so they are made safe for a terminal. */
static uint64_t add_string(struct encoder *encoder, const char *text)
{
    text_put_visible(&encoder->inner, text);
    put_bytes(&encoder->profile, PROFILE_STRING, &encoder->inner);
    return encoder->string_count++;
}

/* A function has one location, and both have its id + 1. pprof rewrites a name that is also given
 * as the system's name, so none is. */
static void add_function(struct encoder *encoder, const char *name, uint64_t id)
{
    struct buf *message = &encoder->message;
    put_number(message, FUNCTION_ID, id);
    put_number(message, FUNCTION_NAME, add_string(encoder, name));
    put_bytes(&encoder->profile, PROFILE_FUNCTION, message);
    put_number(message, LOCATION_ID, id);
    put_number(message, LOCATION_MAPPING, 1);
    put_number(&encoder->inner, LINE_FUNCTION, id);
    put_bytes(message, LOCATION_LINE, &encoder->inner);
    put_bytes(&encoder->profile, PROFILE_LOCATION, message);
}

static void encode(struct encoder *encoder, const struct model *model, enum view view)
{
    struct buf *profile = &encoder->profile, *message = &encoder->message;
    add_string(encoder, "");
    put_number(message, VALUE_TYPE_NAME, add_string(encoder, view_names[view]));
    put_number(message, VALUE_TYPE_UNIT, add_string(encoder, units[view_infos[view].unit]));
    put_bytes(profile, PROFILE_SAMPLE_TYPE, message);
    put_number(profile, PROFILE_TIME_NANOS, model->start_unix_ms * NS_PER_MS + model->from_ns);
    put_number(profile, PROFILE_DURATION_NANOS, model->to_ns - model->from_ns);

    /* Without a mapping that has its functions, pprof looks for the program's file. */
    put_number(message, MAPPING_ID, 1);
    put_number(message, MAPPING_FILE, add_string(encoder, process_name(model->processes.items)));
    put_number(message, MAPPING_HAS_FUNCTIONS, 1);
    put_bytes(profile, PROFILE_MAPPING, message);

    for (size_t i = 0; i < model->functions.count; i++)
        add_function(encoder, model_function_name(model, i), i + 1);
    for (size_t i = 0; i < model->stacks.weights.count; i++) {
        uint64_t weight = model->stacks.weights.items[i].of[view];
        if (weight == 0)
            continue;
        size_t depth;
        const uint32_t *functions = model_stack(model, i, &depth);
        while (depth > 0)
            buf_put_varuint(&encoder->inner, (uint64_t)functions[--depth] + 1);
        put_bytes(message, SAMPLE_LOCATIONS, &encoder->inner);
        put_number(message, SAMPLE_VALUE, weight);
        put_bytes(profile, PROFILE_SAMPLE, message);
    }
}

static bool write_gzipped(struct output_file *file, const struct buf *bytes, struct error *error)
{
    z_stream stream = {.next_in = bytes->data};
    if (bytes->failed || deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                                      MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return error_set_system(error, ENOMEM, "cannot encode the profile");
    bool ok = true;
    for (int status = Z_OK; ok && status != Z_STREAM_END;) {
        uint8_t piece[PIECE_BYTES];
        size_t left = bytes->size - stream.total_in;
        stream.avail_in = (uInt)MIN(left, PIECE_BYTES);
        stream.next_out = piece;
        stream.avail_out = sizeof piece;
        status = deflate(&stream, left <= PIECE_BYTES ? Z_FINISH : Z_NO_FLUSH);
        ok = status >= Z_OK ? output_file_write(file, piece, sizeof piece - stream.avail_out, error)
                            : error_set(error, "cannot compress the profile: %s", zError(status));
    }
    deflateEnd(&stream);
    return ok;
}

bool export_pprof(const struct model *model, enum view view, const char *path, struct error *error)
{
    struct output_file file;
    if (!output_file_open(&file, path, error))
        return false;
    struct encoder encoder = {0};
    encode(&encoder, model, view);
    bool ok = write_gzipped(&file, &encoder.profile, error);
    buf_release(&encoder.profile);
    buf_release(&encoder.message);
    buf_release(&encoder.inner);
    return output_file_close(&file, ok, error);
}
