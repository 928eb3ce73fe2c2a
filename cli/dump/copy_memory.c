#include "cli/dump/copy_memory.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/ascii.h"
#include "lib/base/clock.h"
#include "lib/base/socket.h"

#define ANSWER_NS (10 * NS_PER_S)
#define MAX_MAPS (256U << 20)
#define SHARED_TYPES "/memfd:doublemapper"

enum chunk_state {
    CHUNK_IN_COPY,
    CHUNK_FETCHED,
    CHUNK_FORGOTTEN,
};

static bool ask(const struct copy_memory *memory, struct copy_request request)
{
    return socket_send(memory->socket, &request, sizeof request, clock_now() + ANSWER_NS);
}

static bool receive(const struct copy_memory *memory, void *bytes, size_t size)
{
    return socket_receive(memory->socket, bytes, size, clock_now() + ANSWER_NS);
}

bool copy_memory_tell(const struct copy_memory *memory, enum copy_request_kind kind)
{
    struct copy_request request = {.kind = kind};
    return socket_send(memory->socket, &request, sizeof request, 0);
}

static uint64_t size_of(const struct copy_region *region)
{
    return region->entry.end - region->start;
}

/* A file may be shorter than its mapping, but anonymous memory lacks nothing. */
static bool fetch(struct copy_memory *memory, const struct copy_region *region, uint64_t offset,
                  uint8_t *to)
{
    bool is_anonymous = region->entry.name[0] == '\0';
    uint64_t size = MIN(COPY_CHUNK, size_of(region) - offset), lacking;
    pid_t self = getpid();
    if (self != memory->owner)
        memory->reader->pid = self;
    if (!memory->reader->is_lost &&
        ask(memory, (struct copy_request){is_anonymous ? COPY_TAKE : COPY_READ,
                                          region->start + offset, size}) &&
        receive(memory, to, size) && receive(memory, &lacking, sizeof lacking) &&
        (lacking == 0 || !is_anonymous))
        return true;
    memory->reader->is_lost = true;
    if (self != memory->owner)
        _exit(1);
    return false;
}

static uint64_t chunks_of(const struct copy_region *region)
{
    return (size_of(region) + COPY_CHUNK - 1) / COPY_CHUNK;
}

static struct dump_range view_in(struct copy_memory *memory, struct copy_region *region,
                                 uint64_t offset)
{
    if (!region->bytes) {
        void *bytes = mmap(NULL, size_of(region), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (bytes == MAP_FAILED) {
            memory->reader->is_lost = true;
            return (struct dump_range){0};
        }
        region->bytes = bytes;
        region->states = calloc(chunks_of(region), 1);
    }
    if (region->fetched_count == chunks_of(region))
        return (struct dump_range){region->start, size_of(region), region->bytes};
    offset -= offset % COPY_CHUNK;
    if (region->states[offset / COPY_CHUNK] != CHUNK_FETCHED) {
        if (region->states[offset / COPY_CHUNK] == CHUNK_FORGOTTEN)
            memory->reader->is_lost = true;
        if (!fetch(memory, region, offset, region->bytes + offset))
            return (struct dump_range){0};
        region->states[offset / COPY_CHUNK] = CHUNK_FETCHED;
        region->fetched_count++;
    }
    return (struct dump_range){region->start + offset, MIN(COPY_CHUNK, size_of(region) - offset),
                               region->bytes + offset};
}

static struct copy_region *region_at(struct copy_memory *memory, uint64_t address)
{
    size_t count = VEC_COUNT_UP_TO(&memory->regions, start, address);
    struct copy_region *region = count ? &memory->regions.items[count - 1] : NULL;
    return region && address < region->entry.end ? region : NULL;
}

struct dump_range copy_memory_view(struct copy_memory *memory, uint64_t address)
{
    struct copy_region *region = region_at(memory, address);
    return region ? view_in(memory, region, address - region->start) : (struct dump_range){0};
}

uint64_t copy_memory_forget(struct copy_memory *memory, uint64_t start, uint64_t end)
{
    struct copy_region *region = region_at(memory, start);
    if (!region || !region->bytes)
        return end;
    uint64_t first = (start - region->start + COPY_CHUNK - 1) / COPY_CHUNK;
    uint64_t last = (MIN(end, region->entry.end) - region->start) / COPY_CHUNK;
    for (uint64_t chunk = first; chunk < last; chunk++) {
        region->fetched_count -= region->states[chunk] == CHUNK_FETCHED;
        region->states[chunk] = CHUNK_FORGOTTEN;
    }
    if (first < last)
        madvise(region->bytes + first * COPY_CHUNK, (last - first) * COPY_CHUNK, MADV_DONTNEED);
    return end > region->entry.end ? region->entry.end : region->start + last * COPY_CHUNK;
}

bool copy_memory_read(struct copy_memory *memory, uint64_t address, void *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        struct dump_range range = copy_memory_view(memory, address + done);
        if (!range.bytes)
            return false;
        uint64_t at = address + done - range.start;
        part = MIN(size - done, range.size - at);
        memcpy((uint8_t *)to + done, range.bytes + at, part);
    }
    return true;
}

size_t copy_memory_take(struct copy_memory *memory, const struct copy_region *region,
                        uint64_t offset, uint8_t to[COPY_CHUNK])
{
    size_t size = MIN(COPY_CHUNK, size_of(region) - offset);
    if (!region->bytes || region->states[offset / COPY_CHUNK] != CHUNK_FETCHED)
        return fetch(memory, region, offset, to) ? size : 0;
    memcpy(to, region->bytes + offset, size);
    return size;
}

/* To read a device's memory may change the device. */
static bool is_plain_memory(const struct maps_entry *entry)
{
    return entry->readable && !has_prefix(entry->name, "[v") &&
           (!has_prefix(entry->name, "/dev/") || has_prefix(entry->name, "/dev/shm/") ||
            has_prefix(entry->name, "/dev/zero"));
}

static bool read_regions(struct copy_memory *memory)
{
    struct buf *text = &memory->maps;
    uint64_t size = 1, end = 0;
    if (!copy_memory_tell(memory, COPY_MAPS))
        return false;
    for (; size > 0; text->size += size)
        if (!receive(memory, &size, sizeof size) || size > MAX_MAPS - text->size ||
            !buf_reserve(text, size + 1) || !receive(memory, text->data + text->size, size))
            return false;
    for (char *rest = (char *)buf_text(text), *line; (line = strsep(&rest, "\n"));) {
        struct maps_entry entry;
        if (maps_parse(line, &entry) && entry.start >= end && is_plain_memory(&entry)) {
            VEC_PUSH(&memory->regions, (struct copy_region){.start = entry.start, .entry = entry});
            end = entry.end;
        }
    }
    return memory->regions.count > 0;
}

bool copy_memory_init(struct copy_memory *memory, int socket)
{
    void *shared = mmap(NULL, sizeof *memory->reader, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *memory =
        (struct copy_memory){socket, getpid(), .reader = shared == MAP_FAILED ? NULL : shared};
    if (!memory->reader || !read_regions(memory))
        return false;
    VEC_FOREACH (region, &memory->regions)
        if (region->entry.writable && has_prefix(region->entry.name, SHARED_TYPES))
            for (uint64_t offset = 0; offset < size_of(region); offset += COPY_CHUNK)
                if (!view_in(memory, region, offset).bytes)
                    return false;
    return copy_memory_tell(memory, COPY_RESUME);
}

void copy_memory_release(struct copy_memory *memory)
{
    if (memory->owner == 0)
        return;
    close(memory->socket);
    VEC_FOREACH (region, &memory->regions) {
        if (region->bytes)
            munmap(region->bytes, size_of(region));
        free(region->states);
    }
    VEC_RELEASE(&memory->regions);
    buf_release(&memory->maps);
    if (memory->reader)
        munmap(memory->reader, sizeof *memory->reader);
}
