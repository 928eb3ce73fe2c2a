/* gcroot, gchandles and finalizequeue. */
#include "cli/dump/listing.h"
#include "cli/dump/paths.h"
#include "cli/dump/statics.h"

/* In the order of the runtime's kinds. */
static const struct handle_kind {
    const char *name, *in_totals;
} handle_kinds[] = {
    {"WeakShort", "Weak Short"},
    {"WeakLong", "Weak Long"},
    {"Strong", "Strong"},
    {"Pinned", "Pinned"},
    {"Variable", "Variable"},
    {"RefCounted", "Ref Count"},
    {"Dependent", "Dependent"},
    {"AsyncPinned", "Async Pinned"},
    {"SizedRef", "SizedRef"},
    {"WeakWinRT", "Weak WinRT"},
    {"WeakInteriorPointer", "Weak Interior Pointer"},
    {"Unknown", "Other"},
};
static const uint8_t totals_order[] = {2, 3, 7, 5, 1, 0, 9, 10, 4, 8, 6, 11};

static size_t kind_index(uint32_t kind)
{
    return MIN(kind, COUNT_OF(handle_kinds) - 1);
}

static void print_stack_root(struct dump_process *process, const struct dac_reference *root,
                             const struct dac_reference *last)
{
    SCOPED(buf) line = {0};
    if (!last || last->source != root->source || last->stack != root->stack) {
        buf_printf(&line, "    %" PRIx64 " ", root->is_from_record ? root->source : root->stack);
        if (root->is_from_record) {
            buf_put_u8(&line, '[');
            dump_name_put(process, DAC_FRAME_NAME, dump_word(process, root->source), &line);
            buf_put_u8(&line, ']');
        } else {
            buf_printf(&line, "%" PRIx64 " ", root->source);
            dump_method_put(process, root->source, root->source - 1, &line);
        }
        dump_print("%s", buf_text(&line));
    }
    SCOPED_MEMORY char *name = root->has_register ? dac_name(&process->dac, DAC_REGISTER_NAME,
                                                             (uint32_t)root->register_number)
                                                  : NULL;
    printf("        %s", name ? name : "");
    if (name && root->offset)
        printf("%c%" PRIx64, root->offset < 0 ? '-' : '+', (uint64_t)llabs(root->offset));
    printf(root->address ? "%s " LOWER "\n" : "%s\n", name ? ":" : "", root->address);
}

static void print_root(struct dump_process *process, const struct dump_root *root,
                       const struct dump_root *last)
{
    bool is_new = !last || last->os_id != root->os_id || (!root->os_id && last->kind != root->kind);
    if (is_new)
        printf(root->os_id                      ? "Thread %x:\n"
               : root->kind == DUMP_ROOT_HANDLE ? "HandleTable:\n"
                                                : "Finalizer Queue:\n",
               root->os_id);
    if (root->kind == DUMP_ROOT_STACK)
        print_stack_root(process, &root->reference, is_new ? NULL : &last->reference);
    else
        printf("    " LOWER " (%s)\n", root->reference.address,
               root->kind == DUMP_ROOT_FINALIZER        ? "finalizer root"
               : root->kind == DUMP_ROOT_THREAD_STATIC  ? "thread statics"
               : root->handle_kind == DAC_HANDLE_PINNED ? "pinned handle"
                                                        : "strong handle");
}

/* Appends how `from` holds `to`, where that is no plain reference. */
static void put_link(struct dump_heap *heap, const struct map *statics, uint64_t from, uint64_t to,
                     struct buf *out)
{
    for (size_t i = VEC_COUNT_UP_TO(&heap->dependents, from, from);
         i-- > 0 && heap->dependents.items[i].from == from;)
        if (heap->dependents.items[i].to == to && out->size == 0)
            buf_put_text(out, "(dependent handle)");
    struct managed_type *type = dump_type_of(heap->process, from);
    if (!type || type->address != heap->process->common.object_array)
        return;
    uint64_t size = dump_size(heap->process, type, from);
    MAP_FOREACH (entry, statics) {
        uint64_t address = *(const uint64_t *)map_key(statics, entry);
        if (address - from < size && dump_word(heap->process, address) == to && out->size == 0)
            buf_printf(out, "(static variable: %s)", (const char *)entry->pointer);
    }
}

static void print_path(struct dump_heap *heap, struct dump_paths *paths, const struct map *statics,
                       uint64_t object)
{
    for (uint64_t last = 0; object != last;
         last = object, object = dump_paths_next(paths, object)) {
        SCOPED(buf) link = {0};
        if (last)
            put_link(heap, statics, last, object, &link);
        dump_print("          -> %-16.12" PRIx64 " %s %s", object,
                   dump_type_name(heap->process, dump_type_of(heap->process, object)),
                   buf_text(&link));
    }
    puts("");
}

enum {
    NO_STACKS,
    LIMIT
};

static const struct option_spec root_options[] = {
    [NO_STACKS] = {{"-nostacks"}, .help = "Leave out the threads' stacks."},
    [LIMIT] = {{"-limit"},
               OPTION_NUMBER,
               "N",
               "Show at most so many roots.",
               .max = INT32_MAX,
               .fallback = INT32_MAX},
    {{"-all"}, .help = "Accepted: every root is shown."},
};

static bool run_gcroot(struct dump_session *session, const struct arguments *arguments,
                       struct error *error)
{
    struct dump_heap *heap = &session->heap;
    uint64_t target, count = 0;
    SCOPED(dump_paths) paths = {0};
    if (!dump_parse_object(session, arguments, &target, error) ||
        !dump_paths_find(&paths, heap, target, error))
        return false;
    SCOPED(map) statics = {0};
    dump_statics_name(heap->process, &statics);
    dump_roots_read(heap);
    const struct dump_root *last = NULL;
    VEC_FOREACH (root, &heap->roots) {
        if (count == arguments->options[LIMIT].number ||
            !dump_paths_next(&paths, root->reference.object) ||
            (root->kind == DUMP_ROOT_STACK && dump_flag(arguments, NO_STACKS)))
            continue;
        print_root(heap->process, root, last);
        print_path(heap, &paths, &statics, root->reference.object);
        last = root;
        count++;
    }
    printf("Found %s unique roots.\n", grouped(count).text);
    MAP_FOREACH (entry, &statics)
        free(entry->pointer);
    return true;
}

const struct dump_command dump_command_gcroot = {
    {"gcroot"}, "OBJECT",  "Show what keeps an object alive.", DUMP_SYNTAX(root_options, 1),
    true,       run_gcroot};

enum {
    STAT,
    KIND,
    SHORT = KIND,
    ALL_READY,
    MT
};

static const struct option_spec handle_options[] = {
    [STAT] = {{"-stat"}, .help = "Only the sums."},
    [KIND] = {{"-type"}, OPTION_TEXT, "KIND", "Only handles such as Strong, Pinned or WeakShort."},
};

static void print_handle_sums(struct listing *listing, const size_t *counts)
{
    listing_sort(listing);
    printf("Statistics:\n%16s %8s %12s Class Name\n", "MT", "Count", "TotalSize");
    uint64_t total = 0;
    VEC_FOREACH (sum, &listing->sums) {
        SCOPED(buf) name = {0};
        dump_name_put(listing->process, DAC_TYPE_NAME, sum->type->address, &name);
        dump_print(LOWER " %8" PRIu64 " %12" PRIu64 " %s", sum->type->address, sum->count,
                   sum->size, buf_text(&name));
        total += sum->count;
    }
    printf("Total %" PRIu64 " objects\n\nHandles:\n", total);
    for (size_t i = 0; i < COUNT_OF(totals_order); i++) {
        SCOPED_MEMORY char *title =
            text_format("%s Handles:", handle_kinds[totals_order[i]].in_totals);
        if (counts[totals_order[i]])
            printf("    %-21s %zu\n", title, counts[totals_order[i]]);
    }
}

static bool run_gchandles(struct dump_session *session, const struct arguments *arguments,
                          struct error *error)
{
    struct dump_process *process = &session->process;
    const char *names[COUNT_OF(handle_kinds) + 1] = {0}, *wanted = arguments->options[KIND].text;
    size_t counts[COUNT_OF(handle_kinds)] = {0}, only = 0;
    for (size_t i = 0; i < COUNT_OF(handle_kinds); i++)
        names[i] = handle_kinds[i].name;
    if (wanted && !options_choose(wanted, names, "kind of handle", &only, error))
        return false;
    SCOPED(listing) listing = {.process = process, .only_sums = true};
    dump_handles_read(&session->heap);
    if (!dump_flag(arguments, STAT))
        printf("%16s %-11s %16s %8s %16s Type\n", "Handle", "Type", "Object", "Size", "Data");
    VEC_FOREACH (handle, &session->heap.handles) {
        size_t kind = kind_index(handle->kind);
        uint64_t object = dump_word(process, handle->address);
        struct managed_type *type = dump_type_of(process, object);
        if (wanted && kind != only)
            continue;
        counts[kind]++;
        if (type)
            listing_add(&listing, object, type);
        if (dump_flag(arguments, STAT))
            continue;
        SCOPED(buf) rest = {0};
        buf_printf(&rest, handle->dependent ? UPPER " " : "                 ", handle->dependent);
        dump_name_put(process, DAC_TYPE_NAME, type ? type->address : 0, &rest);
        dump_print(UPPER " %-11s " UPPER " %8" PRIu64 " %s", handle->address, names[kind], object,
                   type ? dump_size(process, type, object) : 0, buf_text(&rest));
    }
    fputs(dump_flag(arguments, STAT) ? "" : "\n", stdout);
    print_handle_sums(&listing, counts);
    return true;
}

const struct dump_command dump_command_gchandles = {
    {"gchandles"}, NULL,         "List the collector's handles.", DUMP_SYNTAX(handle_options, 0),
    true,          run_gchandles};

static const struct option_spec queue_options[] = {
    [STAT] = {{"-stat", "-summary"}, .help = "Only the sums by type."},
    [SHORT] = {{"-short"}, .help = "Only addresses."},
    [ALL_READY] = {{"-allReady"}, .help = "Only those that are ready, or that no root leads to."},
    [MT] = {{"-mt"}, OPTION_TEXT, "ADDRESS", "Of the type with this method table."},
    {{"-detail"}, .help = "Accepted: it is for COM, which Linux lacks."},
};

static void print_queues(const struct dump_heap *heap)
{
    puts("----------------------------------\n");
    VEC_FOREACH (own, &heap->heaps) {
        const uint64_t *ends = own->finalizable_ends;
        printf("Heap %td\n", own - heap->heaps.items);
        for (int generation = 0; generation <= DUMP_GENERATION_2; generation++) {
            const uint64_t *end = &ends[DUMP_READY_FROM - generation];
            uint64_t start = generation == DUMP_GENERATION_2 ? ends[0] : end[-1];
            printf("generation %d has %s objects (%" PRIx64 "->%" PRIx64 ")\n", generation,
                   grouped((*end - start) / sizeof start).text, start, *end);
        }
        printf("Ready for finalization %s objects (%" PRIx64 "->%" PRIx64
               ")\n------------------------------\n",
               grouped((ends[DUMP_READY_TO] - ends[DUMP_READY_FROM]) / sizeof *ends).text,
               ends[DUMP_READY_FROM], ends[DUMP_READY_TO]);
    }
}

static bool run_finalizequeue(struct dump_session *session, const struct arguments *arguments,
                              struct error *error)
{
    struct dump_heap *heap = &session->heap;
    uint64_t only = 0;
    if (arguments->options[MT].text &&
        !dump_parse_address(arguments->options[MT].text, &only, error))
        return false;
    bool only_ready = dump_flag(arguments, ALL_READY);
    SCOPED(listing) listing = {.process = heap->process,
                               .only_addresses = dump_flag(arguments, SHORT)};
    listing.only_sums = dump_flag(arguments, STAT) && !listing.only_addresses;
    if (!listing.only_addresses) {
        print_queues(heap);
        printf("Statistics for all finalizable objects %s:\n",
               only_ready ? "that are no longer rooted"
                          : "(including all objects ready for finalization)");
    }
    VEC_FOREACH (own, &heap->heaps) {
        const uint64_t *ends = own->finalizable_ends;
        uint64_t size = MIN(ends[DUMP_READY_TO] - ends[0], heap->mark_count * sizeof size);
        for (uint64_t at = ends[0]; at - ends[0] < size; at += sizeof at) {
            uint64_t object = dump_word(heap->process, at);
            struct managed_type *type = dump_type_of(heap->process, object);
            if (type && (!only || type->address == only) &&
                (!only_ready || at >= ends[DUMP_READY_FROM] || !dump_is_live(heap, object)))
                listing_add(&listing, object, type);
        }
    }
    listing_print_sums(&listing);
    return true;
}

const struct dump_command dump_command_finalizequeue = {
    {"finalizequeue", "fq"},       NULL, "List the objects that have finalizers.",
    DUMP_SYNTAX(queue_options, 0), true, run_finalizequeue};
