// link: st_lib
/*
 * `clr_check PID RUNTIME_BASE TRACE...` reads each method that the traces announce from the memory
 * of the stopped process, and prints a line with its kind, or with what differs.
 */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/map.h"
#include "lib/base/utf16.h"
#include "lib/clr/code.h"
#include "lib/clr/inline_tree.h"
#include "lib/clr/method.h"
#include "lib/nettrace/reader.h"

#define PROVIDER "Microsoft-Windows-DotNETRuntime"
#define HELPER 0x10

struct announced {
    uint64_t id;
    uint64_t module; /* these three are 0 for an entry point */
    uint32_t size;
    uint32_t token;
    uint32_t flags;
    uint64_t start;
    uint64_t time;
    char *texts[3];
};

static VEC(struct announced) methods;
static struct map paths;      /* by module */
static struct map unloaded;   /* by start, to when it last was */
static size_t span_counts[2]; /* of compiled and of precompiled code */
static size_t inlined_count;
static size_t located_count; /* of those, the ones whose call is known */

static bool read_memory(void *fd, uint64_t address, void *to, size_t size)
{
    return pread(*(int *)fd, to, size, (off_t)address) == (ssize_t)size;
}

static char *take_text(struct cursor *payload)
{
    struct buf text = {0};
    utf16_read(payload, &text);
    return buf_take_text(&text);
}

static void take_method(struct cursor payload, uint64_t time, bool is_entry_point)
{
    struct announced method = {.id = cursor_u64(&payload), .time = time};
    if (!is_entry_point) {
        method.module = cursor_u64(&payload);
        method.start = cursor_u64(&payload);
        method.size = cursor_u32(&payload);
        method.token = cursor_u32(&payload);
        method.flags = cursor_u32(&payload);
    }
    for (size_t i = 0; i < COUNT_OF(method.texts); i++)
        method.texts[i] = take_text(&payload);
    if (is_entry_point)
        method.start = cursor_u64(&payload);
    if (method.start != 0 && !(method.flags & HELPER) && !VEC_PUSH(&methods, method))
        abort();
}

static bool take_event(void *context, const struct nettrace_event *event, struct error *error)
{
    (void)context;
    (void)error;
    struct cursor payload = cursor_over(event->payload, event->payload_size);
    bool is_live = strcmp(event->type->provider, PROVIDER) == 0;
    uint32_t id = event->type->event_id;
    if (!is_live && strcmp(event->type->provider, PROVIDER "Rundown") != 0)
        return true;
    if (is_live ? id == 143 || id == 159 : id == 144) {
        take_method(payload, event->timestamp, id == 159);
    } else if (is_live && id == 144) {
        cursor_take(&payload, 16);
        struct map_entry *entry = map_add_u64(&unloaded, cursor_u64(&payload), NULL);
        entry->value = MAX(entry->value, event->timestamp);
    } else if (id == (is_live ? 152 : 154)) {
        struct map_entry *entry = map_add_u64(&paths, cursor_u64(&payload), NULL);
        cursor_take(&payload, 16);
        entry->pointer = take_text(&payload);
    }
    return true;
}

static bool read_trace(const char *path, struct error *error)
{
    static uint8_t bytes[1 << 16];
    struct nettrace_reader *reader =
        nettrace_reader_new(&(struct nettrace_callbacks){.event = take_event}, NULL);
    int fd = open(path, O_RDONLY);
    bool done = fd >= 0 || error_set(error, "cannot open %s", path);
    for (ssize_t size; done && (size = read(fd, bytes, sizeof bytes)) > 0;)
        done = nettrace_reader_feed(reader, bytes, (size_t)size, error);
    nettrace_reader_free(reader);
    return done;
}

static bool is_same_range(const struct clr *clr, const struct announced *told, struct clr_code code)
{
    struct clr_code last = clr_code_find(clr, code.start + code.size - 1);
    struct clr_code next = clr_code_find(clr, code.start + code.size);
    return code.start == told->start && (told->size == 0 || code.size == told->size) &&
           last.start == code.start && next.start != code.start && next.kind != CLR_CODE_UNREADABLE;
}

/* An assembly with no file of its own has a made-up path in events, or only its name. */
static bool is_same_path(const char *told, const char *read)
{
    const char *name = strchr(read, '/') ? told : file_base_name(told);
    size_t length = strlen(name);
    return strncmp(name, read, length) == 0 &&
           (read[length] == '\0' || strcmp(read + length, ".dll") == 0);
}

/* The maps must have the length that is stored for them, and fit the code. */
static bool has_sound_places(const struct clr *clr, struct clr_code code, struct clr_method *method)
{
    static struct clr_places places;
    if (!clr_places_read(&places, clr, code.debug_info, code.kind == CLR_CODE_PRECOMPILED))
        return code.size <= 8; /* .NET 10 overruns a map whose entries have under seven bits */
    VEC_FOREACH (inlined, &places.inlined)
        if (!clr_method_read(method, clr, inlined->method))
            return false;
    static struct clr_il_cache cache;
    cache.clr = clr;
    clr_inline_tree_mend(&cache, &places);
    for (size_t i = 1; i < places.inlined.count; i++)
        located_count += clr_inline_tree_holds(&places, 0, (uint32_t)i) &&
                         places.inlined.items[i].call != CLR_NO_IL;
    span_counts[code.kind == CLR_CODE_PRECOMPILED] += places.spans.count;
    inlined_count += MAX(places.inlined.count, 1) - 1;
    return (places.inlined.count == 0 || places.inlined.items[0].method == code.method) &&
           (places.spans.count == 0 ||
            places.spans.items[places.spans.count - 1].begin <= code.size);
}

static const char *judge(const struct clr *clr, const struct announced *told,
                         struct clr_method *method)
{
    struct clr_code code = clr_code_find(clr, told->start);
    if (code.method == 0)
        return "wrong: no code";
    if (!is_same_range(clr, told, code))
        return "wrong range";
    /* Instantiations can share precompiled code, and the runtime then knows it by the first. */
    if (code.method != told->id && code.kind != CLR_CODE_PRECOMPILED)
        return "wrong method";
    if (code.debug_info != 0 && !has_sound_places(clr, code, method))
        return "wrong places";
    if (!clr_method_read(method, clr, told->id))
        return "wrong: unreadable";
    struct buf *texts[] = {&method->type, &method->name, &method->signature};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (strcmp(buf_text(texts[i]), told->texts[i]) != 0)
            return "wrong name";
    const struct map_entry *path = map_find_u64(&paths, method->module);
    if (!path || !is_same_path(path->pointer, buf_text(&method->path)) ||
        (told->module != 0 && (told->module != method->module || told->token != method->token)))
        return "wrong module";
    if (code.method != told->id)
        return clr_method_read(method, clr, code.method) ? "shared" : "wrong: unreadable";
    return code.kind == CLR_CODE_PRECOMPILED ? "precompiled"
           : code.freeable                   ? "freeable"
                                             : "compiled";
}

static void check_all(const struct clr *clr)
{
    printf("threads\t%u\t%u\n", clr_finalizer_thread(clr), clr_lock_owner(clr, 1));
    VEC_FOREACH (told, &methods) {
        const struct map_entry *gone = map_find_u64(&unloaded, told->start);
        if (gone && gone->value >= told->time)
            continue;
        struct clr_method method = {0};
        const char *verdict = judge(clr, told, &method);
        printf("%s\t%s\t%s\t%s\t%s", verdict, file_base_name(buf_text(&method.path)),
               told->texts[0], told->texts[1], told->texts[2]);
        if (strstr(verdict, "wrong"))
            printf("\tbut %s\t%s\t%s", buf_text(&method.type), buf_text(&method.name),
                   buf_text(&method.signature));
        putchar('\n');
        clr_method_release(&method);
    }
    printf("places\t%zu\t%zu\t%zu\t%zu\n", span_counts[0], span_counts[1], inlined_count,
           located_count);
}

int main(int argc, char **argv)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%s/mem", argv[1]);
    int fd = open(path, O_RDONLY);
    uint64_t base = strtoull(argv[2], NULL, 16);
    Elf64_Ehdr header = {0};
    read_memory(&fd, base, &header, sizeof header);
    struct clr_target target = {read_memory, &fd, header.e_machine == EM_AARCH64};
    struct error error = {.message = "no runtime that has started"};
    struct clr_exports exports;
    struct clr clr;
    bool ready = clr_exports_find(&exports, &target, base) &&
                 clr_open(&clr, &target, exports, &error) == CLR_READY;
    for (int i = 3; ready && i < argc; i++)
        ready = read_trace(argv[i], &error);
    if (ready)
        check_all(&clr);
    else
        fprintf(stderr, "%s\n", error.message);
    return !ready;
}
