#include "cli/symbols/line_events.h"

#include "lib/base/clock.h"
#include "lib/events/line_fields.h"
#include "lib/nettrace/writer.h"

static const struct definition file_definition = SELFTRACE_DEFINITION(SOURCE_FILE, "SourceFile");
static const struct definition line_definition = SELFTRACE_DEFINITION(LINE, "Line");

static const char *keep(struct source_lines *lines, struct event_text text)
{
    SCOPED(buf) room = {0};
    return source_lines_keep(lines, event_text_in(&room, text));
}

/* Each process numbers its own. */
static struct source_line *told_file(struct source_lines *lines, const struct nettrace_event *event,
                                     uint32_t id)
{
    struct map_entry *entry =
        map_add_u64(&lines->told_files, (uint64_t)event->process_id << 32 | id, NULL);
    if (!entry->pointer)
        entry->pointer = calloc(1, sizeof(struct source_line));
    return entry->pointer;
}

static void take_line(struct source_lines *lines, const struct nettrace_event *event)
{
    struct line_fields told = decode_line(event);
    if (!told.whole || told.Depth >= SOURCE_FRAMES_MOST)
        return;
    struct source_answer *answer = source_lines_answer(lines, told.Build, told.Place, NULL);
    if (told.Depth != answer->frames.count)
        return;
    struct source_frame frame = {told.Depth > 0 ? keep(lines, told.Inlined) : NULL,
                                 *told_file(lines, event, told.FileId)};
    frame.line.line = frame.line.file ? told.Line : 0;
    VEC_PUSH(&answer->frames, frame);
    memmove(answer->frames.items + 1, answer->frames.items, told.Depth * sizeof frame);
    answer->frames.items[0] = frame;
    answer->is_told = true;
}

void line_events_take(struct source_lines *lines, enum event_role role,
                      const struct nettrace_event *event)
{
    if (role == ROLE_LINE) {
        take_line(lines, event);
    } else if (role == ROLE_SOURCE_FILE) {
        struct source_file_fields told = decode_source_file(event);
        const char *path = keep(lines, told.Path);
        *told_file(lines, event, told.Id) =
            (struct source_line){.file = lines->without_folders ? source_file_name(path) : path,
                                 .checksum = keep(lines, told.Checksum)};
    }
}

struct writing {
    struct nettrace_writer *writer;
    uint64_t timestamp;
    uint32_t file_type;
    uint32_t line_type;
    struct map files; /* an id is 1 + the entry's index */
    struct buf payload;
};

static uint32_t add_type(struct writing *self, const struct definition *definition)
{
    SCOPED(buf) bytes = {0};
    definition_write(definition, &bytes);
    return nettrace_writer_type(self->writer, bytes.data, bytes.size);
}

static void write_event(struct writing *self, uint32_t type)
{
    const struct nettrace_event event = {.timestamp = self->timestamp,
                                         .thread_id = SELFTRACE_NO_THREAD,
                                         .payload = self->payload.data,
                                         .payload_size = (uint32_t)self->payload.size};
    nettrace_writer_event(self->writer, type, &event);
    buf_clear(&self->payload);
}

/* An event must stay under 64 KB, and a template's symbol may not. */
static void put_text(struct writing *self, const char *text)
{
    SCOPED(buf) start = {0};
    buf_printf(&start, "%.20000s", text ? text : "");
    utf16_write(&self->payload, buf_text(&start));
}

/* Equal texts of `lines` have one address. */
static uint32_t write_file(struct writing *self, struct source_line line)
{
    bool added;
    const char *const key[] = {line.file, line.checksum};
    const struct map_entry *entry = map_add(&self->files, key, sizeof key, &added);
    uint32_t id = (uint32_t)map_index(&self->files, entry) + 1;
    if (added) {
        buf_put_u32(&self->payload, id);
        put_text(self, line.file);
        put_text(self, line.checksum);
        write_event(self, self->file_type);
    }
    return id;
}

void line_events_write(const struct source_lines *lines, uint32_t process_id, uint64_t timestamp,
                       struct buf *out)
{
    const struct nettrace_header header = {.start_ticks = timestamp,
                                           .ticks_per_second = NS_PER_S,
                                           .pointer_size = sizeof(uint64_t),
                                           .process_id = process_id};
    struct writing self = {nettrace_writer_new(&header), .timestamp = timestamp};
    self.file_type = add_type(&self, &file_definition);
    self.line_type = add_type(&self, &line_definition);
    MAP_FOREACH (entry, &lines->answers) {
        const struct source_answer *answer = entry->pointer;
        for (uint32_t depth = 0; !answer->is_told && depth < answer->frames.count; depth++) {
            struct source_frame frame = answer->frames.items[answer->frames.count - 1 - depth];
            uint32_t file = frame.line.file ? write_file(&self, frame.line) : 0;
            buf_put(&self.payload, map_key(&lines->answers, entry), entry->key_size);
            buf_put_u32(&self.payload, depth);
            buf_put_u32(&self.payload, file);
            buf_put_u32(&self.payload, frame.line.line);
            put_text(&self, frame.inlined);
            write_event(&self, self.line_type);
        }
    }
    nettrace_writer_finish(self.writer);
    const struct buf *bytes = nettrace_writer_output(self.writer);
    buf_put(out, bytes->data, self.files.count > 0 ? bytes->size : 0);
    nettrace_writer_free(self.writer);
    map_release(&self.files);
    buf_release(&self.payload);
}
