/* Each exporter writes a model that was built in memory, and the file is read back. */
#include <jansson.h>
#include <unistd.h>
#include <zlib.h>

#include "cli/formats/formats.h"
#include "lib/base/clock.h"
#include "lib/base/cursor.h"
#include "tests/unit/model_builder.h"
#include "tests/unit/unit.h"

#define WORK "Api!Main;Api!Work"
#define PARSE "Api!Main;+Api!Parse"

static struct recording recording;
static struct model_builder built;
static char path[32];
static struct error error;
static struct buf contents;

static int set_up(void **state __attribute__((unused)))
{
    recording = (struct recording){0};
    built = (struct model_builder){0};
    builder_process(&built, &recording.model, "Api", 42, 2 * NS_PER_S);
    strcpy(path, "/tmp/exported-XXXXXX");
    return close(mkstemp(path));
}

static int tear_down(void **state __attribute__((unused)))
{
    recording_release(&recording);
    buf_release(&contents);
    return unlink(path);
}

/* A sample that the recording keeps singly, as for the formats that show time. */
static void add_timed(enum view view, const char *stack, uint64_t at_ms, uint64_t weight)
{
    struct timed_sample sample = {.time_ns = at_ms * NS_PER_MS,
                                  .weight = weight,
                                  .thread_id = built.thread_id,
                                  .stack = builder_sample(&built, view, stack, weight),
                                  .view = view};
    VEC_PUSH(&recording.samples, sample);
}

/* zlib passes on as it is what was not gzipped. */
static const char *read_back(void)
{
    gzFile file = gzopen(path, "rb");
    char piece[4096];
    for (int size; (size = gzread(file, piece, sizeof piece)) > 0;)
        buf_put(&contents, piece, (size_t)size);
    assert_int_equal(gzclose(file), Z_OK);
    return buf_text(&contents);
}

static json_t *read_json(void)
{
    json_t *json = json_loads(read_back(), 0, NULL);
    assert_non_null(json);
    return json;
}

static void assert_member(const json_t *object, const char *key, const char *expected)
{
    char *text = json_dumps(json_object_get(object, key), JSON_COMPACT | JSON_ENCODE_ANY);
    assert_string_equal(text, expected);
    free(text);
}

TEST(folded_has_a_line_in_microseconds_for_each_stack_of_the_view)
{
    builder_sample(&built, VIEW_CPU, WORK, 2 * NS_PER_MS);
    builder_sample(&built, VIEW_ALLOC, "Api!Main;Api!Grow", 4096);
    builder_sample(&built, VIEW_CPU, PARSE, 1500);
    builder_sample(&built, VIEW_CPU, WORK, NS_PER_MS);
    assert_true(folded_exporter.write(&recording, VIEW_CPU, path, &error));
    assert_string_equal(read_back(), WORK " 3000\nApi!Main;Api!Parse 2\n");
}

TEST(no_name_makes_a_frame_or_a_line_of_its_own_in_folded)
{
    struct model *model = &recording.model;
    struct location frame = {.function = model_add_function(model, "a!<[u8; 4]>\n", ORIGIN_NATIVE)};
    uint32_t stack = stack_table_add(&model->stacks, &frame, 1);
    model->stacks.weights.items[stack].of[VIEW_ALLOC] = 7;
    assert_true(folded_exporter.write(&recording, VIEW_ALLOC, path, &error));
    const char *text = read_back();
    assert_non_null(strstr(text, "[u8: 4]"));
    assert_string_equal(strchr(text, '\n') - 2, " 7\n");
}

TEST(speedscope_sums_the_stacks_of_a_model_without_single_samples)
{
    builder_sample(&built, VIEW_ALLOC, WORK, 100);
    builder_sample(&built, VIEW_ALLOC, PARSE, 20);
    builder_sample(&built, VIEW_ALLOC, WORK, 3);
    assert_true(speedscope_exporter.write(&recording, VIEW_ALLOC, path, &error));
    json_t *file = read_json();
    assert_member(json_object_get(file, "shared"), "frames",
                  "[{\"name\":\"Api!Main\"},{\"name\":\"Api!Work\"},{\"name\":\"Api!Parse\"},"
                  "{\"name\":\"Api!Parse (inline)\"}]");
    const json_t *profile = json_array_get(json_object_get(file, "profiles"), 0);
    assert_member(profile, "unit", "\"bytes\"");
    assert_member(profile, "samples", "[[0,1],[0,3]]");
    assert_member(profile, "weights", "[103,20]");
    assert_member(profile, "endValue", "123");
    json_decref(file);
}

TEST(speedscope_joins_the_lines_of_a_function_and_points_at_the_heaviest)
{
    recording.model.stacks.detail.with_lines = true;
    builder_sample(&built, VIEW_ALLOC, "Api!Main@A.cs:3;Api!Work@B.cs:7", 5);
    builder_sample(&built, VIEW_ALLOC, "Api!Main@A.cs:3;Api!Work@B.cs:8", 4);
    builder_sample(&built, VIEW_ALLOC, "Api!Main@A.cs:4;Api!Work@B.cs:8", 4);
    assert_true(speedscope_exporter.write(&recording, VIEW_ALLOC, path, &error));
    json_t *file = read_json();
    assert_member(json_object_get(file, "shared"), "frames",
                  "[{\"name\":\"Api!Main\",\"file\":\"A.cs\",\"line\":3},"
                  "{\"name\":\"Api!Work\",\"file\":\"B.cs\",\"line\":8}]");
    assert_member(json_array_get(json_object_get(file, "profiles"), 0), "weights", "[13]");
    json_decref(file);
}

TEST(speedscope_gives_each_thread_its_samples_in_the_order_of_time)
{
    builder_thread(&built, 50, "worker");
    add_timed(VIEW_CPU, WORK, 20, 2);
    add_timed(VIEW_CPU, PARSE, 10, 1);
    built.thread_id = 42;
    add_timed(VIEW_CPU, WORK, 30, 3);
    assert_true(speedscope_exporter.write(&recording, VIEW_CPU, path, &error));
    json_t *file = read_json();
    const json_t *profiles = json_object_get(file, "profiles");
    assert_int_equal(json_array_size(profiles), 2);
    assert_member(json_array_get(profiles, 0), "weights", "[3]");
    assert_member(json_array_get(profiles, 1), "name", "\"cpu of Api, worker (50)\"");
    assert_member(json_array_get(profiles, 1), "weights", "[1,2]");
    json_decref(file);
}

/* Each event other than the names of tracks, as `PHASE NAME MICROSECONDS,`. */
static void assert_timeline(const char *expected)
{
    json_t *file = read_json();
    const json_t *events = json_object_get(file, "traceEvents");
    buf_clear(&contents);
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *phase, *name;
        double time;
        assert_int_equal(json_unpack(json_array_get(events, i), "{ss ss sF}", "ph", &phase, "name",
                                     &name, "ts", &time),
                         0);
        if (strcmp(phase, "M") != 0)
            buf_printf(&contents, "%s %s %.0f,", phase, name, time);
    }
    assert_string_equal(buf_text(&contents), expected);
    json_decref(file);
}

TEST(chromium_keeps_shared_frames_open_and_ends_all_at_a_gap)
{
    add_timed(VIEW_CPU, WORK, 10, 10 * NS_PER_MS);
    add_timed(VIEW_CPU, PARSE, 20, 10 * NS_PER_MS);
    add_timed(VIEW_CPU, "Api!Main", 100, 10 * NS_PER_MS);
    assert_true(chromium_exporter.write(&recording, VIEW_CPU, path, &error));
    assert_timeline("B Api!Main 0,B Api!Work 0,E Api!Work 10000,B Api!Parse 10000,"
                    "E Api!Parse 20000,E Api!Main 20000,B Api!Main 90000,E Api!Main 100000,");
}

TEST(chromium_shows_what_takes_no_time_as_an_instant)
{
    add_timed(VIEW_EXCEPTIONS, WORK, 5, 1);
    add_timed(VIEW_CPU, PARSE, 20, NS_PER_MS);
    assert_true(chromium_exporter.write(&recording, VIEW_EXCEPTIONS, path, &error));
    assert_timeline("I Api!Work 5000,");
}

/* The bytes of the field's occurrence with that index in a protocol buffer's message. */
static struct cursor field_of(struct cursor message, unsigned field, size_t index)
{
    while (message.left > 0) {
        uint64_t tag = cursor_varuint(&message);
        struct cursor value = message;
        uint64_t number = cursor_varuint(&message);
        if (tag & 7)
            value = cursor_split(&message, number);
        assert_false(message.failed);
        if (tag >> 3 == field && index-- == 0)
            return value;
    }
    fail_msg("field %u is missing", field);
    return message;
}

static uint64_t number_of(struct cursor message, unsigned field)
{
    struct cursor value = field_of(message, field, 0);
    return cursor_varuint(&value);
}

/* Field numbers are those of profile.proto. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE,
    LOCATION = 4,
    FUNCTION,
    STRING,
    DURATION = 10
};

static void assert_text(struct cursor profile, uint64_t index, const char *expected)
{
    struct cursor text = field_of(profile, STRING, index);
    assert_int_equal(text.left, strlen(expected));
    assert_memory_equal(text.at, expected, text.left);
}

static struct cursor with_id(struct cursor profile, unsigned field, uint64_t id)
{
    size_t index = 0;
    while (number_of(field_of(profile, field, index), 1) != id)
        index++;
    return field_of(profile, field, index);
}

static void assert_next_frame(struct cursor profile, struct cursor *locations, const char *name)
{
    struct cursor line = field_of(with_id(profile, LOCATION, cursor_varuint(locations)), 4, 0);
    assert_text(profile, number_of(with_id(profile, FUNCTION, number_of(line, 1)), 2), name);
}

TEST(pprof_has_each_stack_leaf_first_with_its_weight_and_unit)
{
    builder_sample(&built, VIEW_ALLOC, "Api!Grow", 4096);
    builder_sample(&built, VIEW_CPU, WORK, 3 * NS_PER_MS);
    assert_true(pprof_exporter.write(&recording, VIEW_CPU, path, &error));
    read_back();
    struct cursor profile = cursor_over(contents.data, contents.size);
    assert_text(profile, number_of(field_of(profile, SAMPLE_TYPE, 0), 2), "nanoseconds");
    assert_int_equal(number_of(profile, DURATION), 2 * NS_PER_S);
    struct cursor sample = field_of(profile, SAMPLE, 0);
    assert_int_equal(number_of(sample, 2), 3 * NS_PER_MS);
    struct cursor locations = field_of(sample, 1, 0);
    assert_next_frame(profile, &locations, "Api!Work");
    assert_next_frame(profile, &locations, "Api!Main");
    assert_int_equal(locations.left, 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(folded_has_a_line_in_microseconds_for_each_stack_of_the_view),
        CASE(no_name_makes_a_frame_or_a_line_of_its_own_in_folded),
        CASE(speedscope_sums_the_stacks_of_a_model_without_single_samples),
        CASE(speedscope_joins_the_lines_of_a_function_and_points_at_the_heaviest),
        CASE(speedscope_gives_each_thread_its_samples_in_the_order_of_time),
        CASE(chromium_keeps_shared_frames_open_and_ends_all_at_a_gap),
        CASE(chromium_shows_what_takes_no_time_as_an_instant),
        CASE(pprof_has_each_stack_leaf_first_with_its_weight_and_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
