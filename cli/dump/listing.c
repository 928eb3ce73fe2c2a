#include "cli/dump/listing.h"

#include "cli/base/text.h"

#define COMPARED_UNITS 1024
#define SHOWN_CHARACTERS 128
#define PREFETCHED_BYTES 2048

size_t listing_take(struct listing *listing, uint64_t object, struct managed_type *type,
                    uint64_t size)
{
    if (listing->only_addresses) {
        printf("%012" PRIx64 "\n", object);
    } else if (!listing->only_sums) {
        if (!listing->has_rows)
            printf("%16s %16s %14s\n", "Address", "MT", "Size");
        printf("%16.12" PRIx64 " %16.12" PRIx64 " %14s %s\n", object, type->address,
               grouped(size).text, type->data.is_free ? "Free" : "");
        listing->has_rows = true;
    }
    size_t index = type->index;
    if (listing->by_text) {
        SCOPED(buf) key = {0};
        dump_string_put(listing->process, object, COMPARED_UNITS, &key);
        buf_put_u8(&key, 0);
        buf_put_u64(&key, size);
        index = map_index(&listing->texts, map_add(&listing->texts, key.data, key.size, NULL));
    }
    while (listing->sums.count <= index)
        VEC_PUSH(&listing->sums, (struct listing_sum){0});
    if (listing->sums.items[index].count == 0)
        listing->sums.items[index] =
            (struct listing_sum){.type = type, .order = listing->sum_count++};
    return index;
}

/* All in registers, and ahead of the memory: this loop is the time that `dumpheap -stat` takes. */
void listing_add_run(struct listing *listing, struct dump_walk *walk, const uint8_t *marks)
{
    struct dump_process *process = listing->process;
    struct dump_range window = process->target->view(process->target->memory.context, walk->next);
    if (!window.bytes || walk->stop <= walk->next)
        return;
    uint64_t at = walk->next - window.start, end = MIN(window.size, walk->stop - window.start);
    for (uint64_t before = UINT64_MAX; at != before && at + DUMP_MIN_OBJECT <= end;) {
        uint64_t head[2], count = 0, bytes = 0;
        memcpy(head, window.bytes + (before = at), sizeof head);
        const struct managed_type *type = dump_type(process, head[0]);
        if (!type || type->data.is_free || type->index >= listing->sums.count ||
            listing->sums.items[type->index].count == 0)
            break;
        for (uint64_t own = head[0]; head[0] == own;) {
            __builtin_prefetch(window.bytes + MIN(at + PREFETCHED_BYTES, end));
            uint64_t size = type->base_size;
            if (type->item_size)
                size += type->item_size * (uint64_t)(uint32_t)head[1];
            size = MAX(size, DUMP_MIN_OBJECT);
            if (size > end - at)
                break;
            if (!marks || dump_has_mark(marks, dump_mark_in(walk->segment, window.start + at)))
                count++, bytes += size;
            at += (size + 7) & ~UINT64_C(7);
            if (at + DUMP_MIN_OBJECT > end)
                break;
            memcpy(head, window.bytes + at, sizeof head);
        }
        listing->sums.items[type->index].count += count;
        listing->sums.items[type->index].size += bytes;
    }
    walk->next = window.start + at;
}

static int by_size(const void *left, const void *right)
{
    const struct listing_sum *a = left, *b = right;
    return a->size != b->size ? ORDER_OF(a->size, b->size) : ORDER_OF(a->order, b->order);
}

static int by_count(const void *left, const void *right)
{
    const struct listing_sum *a = left, *b = right;
    return a->count != b->count ? ORDER_OF(a->count, b->count) : ORDER_OF(a->order, b->order);
}

void listing_sort(struct listing *listing)
{
    size_t kept = 0;
    for (size_t i = 0; i < listing->sums.count; i++) {
        struct listing_sum sum = listing->sums.items[i];
        if (listing->by_text)
            sum.text = map_key(&listing->texts, &listing->texts.entries.items[i]);
        if (sum.count > 0)
            listing->sums.items[kept++] = sum;
    }
    listing->sums.count = kept;
    VEC_SORT(&listing->sums, listing->by_count ? by_count : by_size);
}

static void print_types(struct listing *listing)
{
    int count_width = (int)strlen("Count"), size_width = (int)strlen("TotalSize");
    uint64_t count = 0, size = 0;
    VEC_FOREACH (sum, &listing->sums) {
        count_width = MAX(count_width, (int)strlen(grouped(sum->count).text));
        size_width = MAX(size_width, (int)strlen(grouped(sum->size).text));
        count += sum->count;
        size += sum->size;
    }
    printf("%12s %*s %*s Class Name\n", "MT", count_width, "Count", size_width, "TotalSize");
    VEC_FOREACH (sum, &listing->sums)
        dump_print("%012" PRIx64 " %*s %*s %s", sum->type->address, count_width,
                   grouped(sum->count).text, size_width, grouped(sum->size).text,
                   dump_type_name(listing->process, sum->type));
    printf("Total %s objects, %s bytes\n", grouped(count).text, grouped(size).text);
}

void listing_print_sums(struct listing *listing)
{
    listing_sort(listing);
    if (listing->sums.count == 0 || listing->only_addresses)
        return;
    printf("%sStatistics:\n", listing->has_rows ? "\n" : "");
    if (!listing->by_text) {
        print_types(listing);
        return;
    }
    VEC_FOREACH (sum, &listing->sums) {
        SCOPED(buf) text = {0};
        text_put_within(&text, sum->text, SHOWN_CHARACTERS);
        printf("%14s %14s %s\n", grouped(sum->count).text, grouped(sum->size).text,
               buf_text(&text));
    }
}

void listing_release(struct listing *listing)
{
    VEC_RELEASE(&listing->sums);
    map_release(&listing->texts);
}
