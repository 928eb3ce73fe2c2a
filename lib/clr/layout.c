#include "lib/clr/layout.h"

#include "lib/clr/descriptor.h"

#define DESCRIPTOR_MAGIC UINT64_C(0x0043414443434e44) /* "DNCCDAC" */
#define MAX_DESCRIPTOR (1U << 20)
/* Places in the debugger's table of variables. */
#define TABLE_CODE_MAP 0
#define TABLE_THREADS 16
#define TABLE_FINALIZER 17
#define IDENTITY_VERSION 96 /* where the runtime's own major version is */

#define NONE CLR_NO_FIELD /* that version does without it */
#define TOLD (NONE - 1)   /* the descriptor must have it */
/* A lock is a word longer on arm64, which moves the fields after it. */
#define LOCKS_SHIFT 16
#define AFTER_LOCKS(count, offset) ((count) << LOCKS_SHIFT | (offset))
#define ALWAYS(offset)                                                                             \
    {                                                                                              \
        offset, offset, offset                                                                     \
    }
#define UNTIL_9(offset)                                                                            \
    {                                                                                              \
        offset, offset, TOLD                                                                       \
    }

/* What a descriptor calls each field, and where it is in versions 8, 9 and 10 if none tells. */
static const struct field {
    const char *type;
    const char *name;
    uint32_t untold[3];
} fields[CLR_FIELD_COUNT] = {
    [CLR_MAP_TOP] = {"RangeSectionMap", "TopLevelData", UNTIL_9(0)},
    [CLR_FRAGMENT_NEXT] = {"RangeSectionFragment", "Next", UNTIL_9(0)},
    [CLR_FRAGMENT_BEGIN] = {"RangeSectionFragment", "RangeBegin", UNTIL_9(8)},
    [CLR_FRAGMENT_END] = {"RangeSectionFragment", "RangeEndOpen", UNTIL_9(16)},
    [CLR_FRAGMENT_SECTION] = {"RangeSectionFragment", "RangeSection", UNTIL_9(24)},
    [CLR_SECTION_BEGIN] = {"RangeSection", "RangeBegin", UNTIL_9(0)},
    [CLR_SECTION_FLAGS] = {"RangeSection", "Flags", UNTIL_9(16)},
    [CLR_SECTION_MODULE] = {"RangeSection", "R2RModule", UNTIL_9(32)},
    [CLR_SECTION_HEAP] = {"RangeSection", "HeapList", UNTIL_9(40)},
    [CLR_HEAP_START] = {"CodeHeapListNode", "StartAddress", UNTIL_9(16)},
    [CLR_HEAP_END] = {"CodeHeapListNode", "EndAddress", UNTIL_9(24)},
    [CLR_HEAP_MAP_BASE] = {"CodeHeapListNode", "MapBase", UNTIL_9(32)},
    [CLR_HEAP_MAP] = {"CodeHeapListNode", "HeaderMap", UNTIL_9(40)},
    [CLR_HEADER_METHOD] = {"RealCodeHeader", "MethodDesc", UNTIL_9(24)},
    [CLR_HEADER_FUNCTION_COUNT] = {"RealCodeHeader", "NumUnwindInfos", UNTIL_9(32)},
    [CLR_HEADER_FUNCTIONS] = {"RealCodeHeader", "UnwindInfos", UNTIL_9(36)},
    [CLR_PRECOMPILED_COMPOSITE] = {"ReadyToRunInfo", "CompositeInfo", UNTIL_9(40)},
    [CLR_PRECOMPILED_ENTRY_POINTS] = {"ReadyToRunInfo", "EntryPointToMethodDescMap",
                                      UNTIL_9(AFTER_LOCKS(1, 432))},
    [CLR_HASH_BUCKETS] = {"HashMap", "Buckets", UNTIL_9(16)},

    [CLR_METHOD_TOKEN] = {"MethodDesc", "Flags3AndTokenRemainder", UNTIL_9(0)},
    [CLR_METHOD_CHUNK_INDEX] = {"MethodDesc", "ChunkIndex", UNTIL_9(2)},
    [CLR_METHOD_FLAGS] = {"MethodDesc", "Flags", UNTIL_9(6)},
    [CLR_METHOD_SIGNATURE] = {"StoredSigMethodDesc", "Sig", {8, 16, TOLD}},
    [CLR_METHOD_SIGNATURE_SIZE] = {"StoredSigMethodDesc", "cSig", {16, 24, TOLD}},
    [CLR_METHOD_NAME] = {"DynamicMethodDesc", "MethodName", {24, 32, TOLD}},
    [CLR_METHOD_SIZE] = {"MethodDesc", "!", UNTIL_9(NONE)},
    [CLR_GENERIC_METHOD_SIZE] = {"InstantiatedMethodDesc", "!", UNTIL_9(NONE)},
    [CLR_ASYNC_SIGNATURE] = {"AsyncMethodData", "Signature", ALWAYS(NONE)},
    [CLR_CHUNK_SIZE] = {"MethodDescChunk", "!", UNTIL_9(24)},
    [CLR_CHUNK_TYPE] = {"MethodDescChunk", "MethodTable", UNTIL_9(0)},
    [CLR_CHUNK_TOKENS] = {"MethodDescChunk", "FlagsAndTokenRange", UNTIL_9(18)},

    [CLR_TYPE_FLAGS] = {"MethodTable", "MTFlags", UNTIL_9(0)},
    [CLR_TYPE_BASE_SIZE] = {"MethodTable", "BaseSize", UNTIL_9(4)},
    [CLR_TYPE_FLAGS2] = {"MethodTable", "MTFlags2", UNTIL_9(8)},
    [CLR_TYPE_VIRTUAL_COUNT] = {"MethodTable", "NumVirtuals", UNTIL_9(12)},
    [CLR_TYPE_INTERFACE_COUNT] = {"MethodTable", "NumInterfaces", UNTIL_9(14)},
    [CLR_TYPE_PARENT] = {"MethodTable", "ParentMethodTable", UNTIL_9(16)},
    [CLR_TYPE_MODULE] = {"MethodTable", "Module", UNTIL_9(24)},
    [CLR_TYPE_CANONICAL] = {"MethodTable", "EEClassOrCanonMT", UNTIL_9(40)},
    [CLR_TYPE_ARGUMENTS] = {"MethodTable", "PerInstInfo", UNTIL_9(48)},
    [CLR_CLASS_TYPE] = {"EEClass", "MethodTable", UNTIL_9(16)},
    [CLR_CLASS_FIELDS] = {"EEClass", "FieldDescList", UNTIL_9(24)},
    [CLR_DICTIONARY_COUNT] = {"GenericsDictInfo", "NumDicts", UNTIL_9(4)},
    [CLR_DICTIONARY_ARGUMENT_COUNT] = {"GenericsDictInfo", "NumTypeArgs", UNTIL_9(6)},
    [CLR_POINTER_KIND] = {"TypeDesc", "TypeAndFlags", UNTIL_9(0)},
    [CLR_POINTER_TARGET] = {"ParamTypeDesc", "TypeArg", UNTIL_9(16)},

    [CLR_MODULE_PATH] = {"Module", "Path", {NONE, AFTER_LOCKS(1, 272), TOLD}},
    [CLR_MODULE_FILE] = {"Module", "PEAssembly", {AFTER_LOCKS(1, 272), AFTER_LOCKS(1, 280), TOLD}},
    [CLR_MODULE_PRECOMPILED] = {"Module",
                                "ReadyToRunInfo",
                                {AFTER_LOCKS(5, 1152), AFTER_LOCKS(4, 984), TOLD}},
    [CLR_FILE_IMAGE] = {"PEAssembly", "PEImage", UNTIL_9(8)},
    [CLR_FILE_IS_EDITABLE] = {"PEAssembly", "MDImportIsRW", ALWAYS(16)},
    [CLR_FILE_IMPORTER] = {"PEAssembly", "MDImport", ALWAYS(24)},
    [CLR_IMAGE_PATH] = {"PEImage", "Path", {16, NONE, NONE}},
    [CLR_IMAGE_LOADED] = {"PEImage", "LoadedImageLayout", UNTIL_9(120)},
    [CLR_LOADED_BASE] = {"PEImageLayout", "Base", UNTIL_9(8)},
    [CLR_IMPORTER_STORE] = {"MDInternalRW", "Stgdb", ALWAYS(16)},
    [CLR_STORE_SCHEMA] = {"CMiniMdRW", "Schema", ALWAYS(8)},
    [CLR_STORE_TABLE_COUNT] = {"CMiniMdRW", "TableCount", ALWAYS(216)},
    [CLR_STORE_TABLES] = {"CMiniMdRW", "Tables", ALWAYS(1368)},
    [CLR_STORE_TABLE_SIZE] = {"TableRW", "!", ALWAYS(80)},
    [CLR_STORE_TEXTS] = {"CMiniMdRW", "StringHeap", ALWAYS(5328)},
    [CLR_STORE_BLOBS] = {"CMiniMdRW", "BlobHeap", ALWAYS(5456)},

    [CLR_THREAD_ID] = {"Thread", "Id", UNTIL_9(NONE)},
    [CLR_THREAD_OS_ID] = {"Thread", "OSId", {AFTER_LOCKS(5, 424), AFTER_LOCKS(5, 296), TOLD}},
    [CLR_THREAD_IS_COOPERATIVE] = {"Thread", "PreemptiveGCDisabled", {12, 4, TOLD}},
    [CLR_THREAD_NEXT] = {"Thread", "LinkNext", {232, 112, TOLD}},
    [CLR_THREAD_OBJECT] = {"Thread", "ExposedObject", ALWAYS(NONE)},
    [CLR_THREADS_COUNT] = {"ThreadStore", "ThreadCount", UNTIL_9(AFTER_LOCKS(1, 184))},
    [CLR_THREADS_FIRST] = {"ThreadStore", "FirstThreadLink", UNTIL_9(AFTER_LOCKS(1, 160))},
    [CLR_SYNC_BLOCK_LOCK] = {"SyncBlock", "Lock", ALWAYS(NONE)},
    [CLR_IDS_HIGHEST] = {"IdDispenser", "HighestId", UNTIL_9(NONE)},
    [CLR_IDS_THREADS] = {"IdDispenser", "IdToThread", UNTIL_9(NONE)},
};

struct descriptor {
    uint64_t magic;
    uint32_t flags;
    uint32_t text_size;
    uint64_t text;
    uint32_t pointer_count;
    uint32_t padding;
    uint64_t pointers;
};

static bool find_fields(struct clr_layout *layout, struct cursor types, bool is_arm64,
                        struct error *error)
{
    struct cursor type = {0};
    for (size_t i = 0; i < CLR_FIELD_COUNT; i++) {
        const struct field *field = &fields[i];
        if (i == 0 || strcmp(field->type, fields[i - 1].type) != 0)
            type = clr_descriptor_member(types, field->type);
        if (clr_descriptor_number(clr_descriptor_member(type, field->name), &layout->at[i]))
            continue;
        uint32_t untold = field->untold[layout->version - 8];
        if (untold == TOLD)
            return error_set(error, "its descriptor lacks %s.%s", field->type, field->name);
        uint32_t moved = is_arm64 ? (untold >> LOCKS_SHIFT) * (uint32_t)sizeof(uint64_t) : 0;
        layout->at[i] = untold == NONE ? NONE : (uint16_t)untold + moved;
    }
    return true;
}

static uint64_t find_global(struct clr_reader *reader, const struct descriptor *descriptor,
                            struct cursor globals, const char *name)
{
    uint32_t index;
    return clr_descriptor_number(clr_descriptor_member(globals, name), &index) &&
                   index < descriptor->pointer_count
               ? clr_u64(reader, descriptor->pointers + index * sizeof(uint64_t))
               : 0;
}

static void find_globals(struct clr_layout *layout, struct clr_reader *reader, uint64_t table,
                         const struct descriptor *descriptor, struct cursor globals)
{
    struct clr_reader spare = *reader; /* for those that names do without */
    const struct {
        uint64_t *address;
        struct clr_reader *reader;
        unsigned place;
        const char *name;
    } wanted[] = {
        {&layout->code_map, reader, TABLE_CODE_MAP, "ExecutionManagerCodeRangeMapAddress"},
        {&layout->finalizer, reader, TABLE_FINALIZER, "FinalizerThread"},
        {&layout->threads, &spare, TABLE_THREADS, "ThreadStore"},
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        *wanted[i].address =
            layout->version < 10
                ? clr_u64(wanted[i].reader, table + wanted[i].place * sizeof table)
                : find_global(wanted[i].reader, descriptor, globals, wanted[i].name);
    layout->thread_ids = find_global(reader, descriptor, globals, "ThinlockThreadIdDispenser");
    clr_require(reader, layout->version < 10 || (layout->code_map && layout->finalizer));
}

bool clr_layout_init(struct clr_layout *layout, const struct clr_target *target,
                     struct clr_exports exports, struct error *error)
{
    struct clr_reader reader = {.target = target};
    struct descriptor descriptor = {0};
    struct buf text = {0};
    /* A single-file program of .NET 9 has no descriptor. */
    uint32_t major = exports.descriptor ? 9
                     : exports.identity ? clr_u32(&reader, exports.identity + IDENTITY_VERSION)
                                        : 8;
    if ((!exports.descriptor && !exports.debugger_table) || major < 8 || major > 9)
        return error_set(error, "its version is not known");
    if (exports.descriptor) {
        clr_read(&reader, exports.descriptor, &descriptor, sizeof descriptor);
        if (clr_require(&reader, descriptor.magic == DESCRIPTOR_MAGIC &&
                                     descriptor.text_size - 1 < MAX_DESCRIPTOR &&
                                     buf_reserve(&text, descriptor.text_size)))
            clr_read(&reader, descriptor.text, text.data, text.size = descriptor.text_size);
    }
    struct cursor root = cursor_over(text.data, text.size);
    struct cursor contracts = clr_descriptor_member(root, "contracts");
    layout->version = clr_descriptor_member(contracts, "ExecutionManager").failed ? major : 10;
    find_globals(layout, &reader, exports.debugger_table, &descriptor,
                 clr_descriptor_member(root, "globals"));
    bool done = reader.failed ? error_set(error, "its descriptor cannot be read")
                              : find_fields(layout, clr_descriptor_member(root, "types"),
                                            target->is_arm64, error);
    buf_release(&text);
    return done;
}
