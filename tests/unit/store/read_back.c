#include "tests/unit/store/read_back.h"

#include <dirent.h>
#include <lz4frame.h>
#include <stdio.h>

#include "lib/base/file.h"
#include "lib/base/utf16.h"
#include "lib/events/selftrace_fields.h"
#include "lib/nettrace/reader.h"
#include "tests/unit/store/fake_code_map.h"
#include "tests/unit/unit.h"

#define KIND_METHOD "Microsoft-Windows-DotNETRuntimeRundown/143"

struct reading {
    struct read_back *back;
    uint32_t sequence;
    struct map names; /* by address */
};

static void add_name(struct reading *reading, uint64_t address, const char *name)
{
    bool added;
    struct map_entry *entry = map_add_u64(&reading->names, address, &added);
    assert_true(added);
    entry->pointer = strdup(name);
}

static void read_symbol(struct reading *reading, struct cursor *payload, struct buf *text)
{
    cursor_varuint(payload);
    cursor_varuint(payload);
    uint64_t start = cursor_varuint(payload);
    assert_true(cursor_varuint(payload) < start + FUNCTION_SIZE);
    uint16_t size = cursor_u16(payload);
    buf_put(text, cursor_take(payload, size), size);
    add_name(reading, start, buf_text(text));
}

static void read_method(struct reading *reading, struct cursor *payload, struct buf *text)
{
    cursor_take(payload, 16);
    uint64_t start = cursor_u64(payload);
    cursor_take(payload, 12);
    utf16_read(payload, NULL);
    utf16_read(payload, text);
    add_name(reading, start, buf_text(text));
}

static void read_two_strings(struct cursor *payload, struct buf *text)
{
    utf16_read(payload, text);
    buf_put_u8(text, ' ');
    utf16_read(payload, text);
}

static void put_frame(const struct reading *reading, uint64_t frame, bool is_first,
                      struct buf *text)
{
    const struct map_entry *name = map_find_u64(&reading->names, frame);
    assert_true(name || frame == NAMELESS_FUNCTION);
    buf_printf(text, "%s%s", is_first ? "" : ";", name ? (const char *)name->pointer : "?");
}

static void read_context(const struct reading *reading, struct cursor *payload, struct buf *text)
{
    struct context_fields fields = decode_next_context(payload, 0);
    buf_printf(text, "%u ", (unsigned)fields.ThreadId);
    event_text_put(text, fields.Route);
    buf_printf(text, " %u kept %u flags %u ", (unsigned)fields.TraceIdLow, fields.Kept,
               fields.Flags);
    for (bool is_first = true; payload->left > 0; is_first = false)
        put_frame(reading, cursor_u64(payload), is_first, text);
}

static void read_payload(struct reading *reading, struct read_event *read, struct cursor *payload,
                         struct buf *text)
{
    if (strcmp(read->kind, "ProcessSymbol") == 0) {
        read_symbol(reading, payload, text);
    } else if (strcmp(read->kind, KIND_METHOD) == 0) {
        read_method(reading, payload, text);
    } else if (strcmp(read->kind, "cpu") == 0) {
        cursor_varuint(payload);
        read->number = cursor_varuint(payload);
    } else if (strcmp(read->kind, "Context") == 0) {
        read_context(reading, payload, text);
    } else if (strcmp(read->kind, "Loss") == 0) {
        read_two_strings(payload, text);
        read->number = cursor_u64(payload);
    } else if (strcmp(read->kind, "Note") == 0) {
        read_two_strings(payload, text);
    } else if (strcmp(read->kind, "ThreadName") == 0) {
        read->number = cursor_u64(payload);
        utf16_read(payload, text);
    } else if (strcmp(read->kind, "End") == 0) {
        utf16_read(payload, text);
        read->number = cursor_u32(payload);
    } else if (strcmp(read->kind, "Usage") == 0) {
        cursor_take(payload, 16);
        read->number = cursor_u64(payload);
    } else if (strcmp(read->kind, "Test") == 0 || strcmp(read->kind, "Other") == 0) {
        read->number = cursor_u64(payload);
    }
    assert_false(payload->failed);
}

static bool on_event(void *context, const struct nettrace_event *event, struct error *error)
{
    (void)error;
    struct reading *reading = context;
    struct read_event read = {.time = event->timestamp,
                              .thread_id = event->thread_id,
                              .activity = event->related_activity_id[0],
                              .sequence = reading->sequence};
    if (*event->type->name)
        snprintf(read.kind, sizeof read.kind, "%s", event->type->name);
    else
        snprintf(read.kind, sizeof read.kind, "%s/%u", event->type->provider,
                 event->type->event_id);

    struct buf text = {0};
    struct cursor payload = cursor_over(event->payload, event->payload_size);
    read_payload(reading, &read, &payload, &text);
    assert_true(event->frame_count == 0 || event->thread_id != SELFTRACE_NO_THREAD);
    for (uint32_t i = 0; i < event->frame_count; i++)
        put_frame(reading, event->frames[i], i == 0, &text);
    snprintf(read.text, sizeof read.text, "%s", buf_text(&text));
    buf_release(&text);
    return VEC_PUSH(&reading->back->events, read);
}

static void on_lost(void *context, uint64_t count)
{
    ((struct reading *)context)->back->gaps += count;
}

static void feed_frames(struct nettrace_reader *reader, const struct buf *file)
{
    static uint8_t plain[65536];
    struct error error;
    LZ4F_dctx *context;
    assert_false(LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)));
    size_t expected = 0;
    for (size_t offset = 0; offset < file->size;) {
        size_t taken = file->size - offset;
        size_t given = sizeof plain;
        expected = LZ4F_decompress(context, plain, &given, file->data + offset, &taken, NULL);
        assert_false(LZ4F_isError(expected));
        if (!nettrace_reader_feed(reader, plain, given, &error))
            fail_msg("%s", error.message);
        offset += taken;
    }
    assert_int_equal(expected, 0);
    LZ4F_freeDecompressionContext(context);
}

static void read_chunk(struct read_back *back, const char *path, const struct chunk_name *name)
{
    static const struct nettrace_callbacks callbacks = {.event = on_event, .lost = on_lost};
    struct reading reading = {.back = back, .sequence = name->sequence};
    struct nettrace_reader *reader = nettrace_reader_new(&callbacks, &reading);
    struct buf file = {0};
    struct error error;
    assert_true(file_read(path, SIZE_MAX / 2, &file, &error));
    size_t first = back->events.count;
    feed_frames(reader, &file);
    assert_string_equal(back->events.items[first].kind, "Chunk");
    assert_int_equal(nettrace_reader_ended(reader), !name->open);

    *(name->open ? &back->open_count : &back->closed_count) += 1;
    back->total_size += file.size;
    back->largest_size = MAX(back->largest_size, file.size);
    back->oldest_sequence = MIN(back->oldest_sequence, name->sequence);
    MAP_FOREACH (entry, &reading.names)
        free(entry->pointer);
    map_release(&reading.names);
    buf_release(&file);
    nettrace_reader_free(reader);
}

void read_back_init(struct read_back *back, const char *folder)
{
    *back = (struct read_back){.oldest_sequence = UINT32_MAX};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        char path[1024];
        struct chunk_name name;
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        if (chunk_name_parse(&name, entries[i]->d_name) && strcmp(name.program, "unit") == 0)
            read_chunk(back, path, &name);
        free(entries[i]);
    }
    free(entries);
}

void read_back_release(struct read_back *back)
{
    VEC_RELEASE(&back->events);
}

size_t read_back_count(const struct read_back *back, const char *kind)
{
    size_t count = 0;
    for (size_t i = 0; i < back->events.count; i++)
        count += strcmp(back->events.items[i].kind, kind) == 0;
    return count;
}

uint64_t read_back_sum(const struct read_back *back, const char *kind, const char *text)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < back->events.count; i++) {
        const struct read_event *event = &back->events.items[i];
        if (strcmp(event->kind, kind) == 0 && strncmp(event->text, text, strlen(text)) == 0)
            sum += event->number;
    }
    return sum;
}

const struct read_event *read_back_find(const struct read_back *back, const char *kind,
                                        size_t index)
{
    static const struct read_event none;
    for (size_t i = 0; i < back->events.count; i++)
        if (strcmp(back->events.items[i].kind, kind) == 0 && index-- == 0)
            return &back->events.items[i];
    fail_msg("too few %s events", kind);
    return &none;
}
