/* Where a runtime has the fields of its private structures. */
#pragma once

#include "lib/base/error.h"
#include "lib/clr/target.h"

#define CLR_NO_FIELD UINT32_MAX

/* Offsets and sizes. The table in layout.c has the runtime's own name of each. */
enum clr_field {
    CLR_MAP_TOP,
    CLR_FRAGMENT_NEXT,
    CLR_FRAGMENT_BEGIN,
    CLR_FRAGMENT_END,
    CLR_FRAGMENT_SECTION,
    CLR_SECTION_BEGIN,
    CLR_SECTION_FLAGS,
    CLR_SECTION_MODULE,
    CLR_SECTION_HEAP,
    CLR_HEAP_START,
    CLR_HEAP_END,
    CLR_HEAP_MAP_BASE,
    CLR_HEAP_MAP,
    CLR_HEADER_METHOD,
    CLR_HEADER_FUNCTION_COUNT,
    CLR_HEADER_FUNCTIONS,
    CLR_PRECOMPILED_COMPOSITE,
    CLR_PRECOMPILED_ENTRY_POINTS,
    CLR_HASH_BUCKETS,

    CLR_METHOD_TOKEN,
    CLR_METHOD_CHUNK_INDEX,
    CLR_METHOD_FLAGS,
    CLR_METHOD_SIGNATURE,
    CLR_METHOD_SIGNATURE_SIZE,
    CLR_METHOD_NAME,
    CLR_METHOD_SIZE,
    CLR_GENERIC_METHOD_SIZE,
    CLR_ASYNC_SIGNATURE,
    CLR_CHUNK_SIZE,
    CLR_CHUNK_TYPE,
    CLR_CHUNK_TOKENS,

    CLR_TYPE_FLAGS,
    CLR_TYPE_BASE_SIZE,
    CLR_TYPE_FLAGS2,
    CLR_TYPE_VIRTUAL_COUNT,
    CLR_TYPE_INTERFACE_COUNT,
    CLR_TYPE_PARENT,
    CLR_TYPE_MODULE,
    CLR_TYPE_CANONICAL,
    CLR_TYPE_ARGUMENTS,
    CLR_CLASS_TYPE,
    CLR_CLASS_FIELDS,
    CLR_DICTIONARY_COUNT,
    CLR_DICTIONARY_ARGUMENT_COUNT,
    CLR_POINTER_KIND,
    CLR_POINTER_TARGET,

    CLR_MODULE_PATH,
    CLR_MODULE_FILE,
    CLR_MODULE_PRECOMPILED,
    CLR_FILE_IMAGE,
    CLR_FILE_IS_EDITABLE,
    CLR_FILE_IMPORTER,
    CLR_IMAGE_PATH,
    CLR_IMAGE_LOADED,
    CLR_LOADED_BASE,
    CLR_IMPORTER_STORE,
    CLR_STORE_SCHEMA,
    CLR_STORE_TABLE_COUNT,
    CLR_STORE_TABLES,
    CLR_STORE_TABLE_SIZE,
    CLR_STORE_TEXTS,
    CLR_STORE_BLOBS,

    CLR_THREAD_ID,
    CLR_THREAD_OS_ID,
    CLR_THREAD_IS_COOPERATIVE,
    CLR_THREAD_NEXT,
    CLR_THREAD_OBJECT, /* a runtime that has it links threads by their starts */
    CLR_THREADS_COUNT,
    CLR_THREADS_FIRST,
    CLR_SYNC_BLOCK_LOCK, /* a runtime that has it keeps managed ids in its locks */
    CLR_IDS_HIGHEST,
    CLR_IDS_THREADS,
    CLR_FIELD_COUNT
};

struct clr_layout {
    uint32_t at[CLR_FIELD_COUNT];
    unsigned version; /* 8, 9, or 10 for all that describe their code */
    /* The addresses of the runtime's variables. They are 0 until it has begun to start. */
    uint64_t code_map;
    uint64_t finalizer;
    uint64_t threads;
    uint64_t thread_ids; /* 0 before .NET 10 */
};

/* The addresses of a runtime's exports, or 0 for those that it lacks. */
struct clr_exports {
    uint64_t descriptor;
    uint64_t debugger_table;
    uint64_t identity; /* which tells that a program has the runtime built in */
};

/* Of the ELF image that is loaded at `base`. False where that cannot be read. */
bool clr_exports_find(struct clr_exports *exports, const struct clr_target *target, uint64_t base);
bool clr_layout_init(struct clr_layout *layout, const struct clr_target *target,
                     struct clr_exports exports, struct error *error);
