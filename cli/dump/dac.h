/*
 * The runtime's own reader of its data, libmscordaccore.so. On damaged memory it may crash or spin,
 * so use it only in a child: see guard.h. It cannot be unloaded.
 */
#pragma once

#include "cli/dump/target.h"
#include "lib/base/error.h"

#define DAC_DEADLINE_SECONDS 30 /* for one call; then SIGALRM ends the process */

/* Places in the tables of methods of its COM interfaces. */
enum dac_slot {
    DAC_RELEASE = 2,
    DAC_ENUMERATOR_NEXT = 6,
    /* Of `sos`. */
    DAC_THREAD_STORE = 3,
    DAC_DOMAINS = 5,
    DAC_ASSEMBLIES = 9,
    DAC_MODULE = 13,
    DAC_MODULE_MAP = 14,
    DAC_ASSEMBLY_MODULES = 15,
    DAC_THREAD = 17,
    DAC_METHOD = 20,
    DAC_METHOD_AT = 21,
    DAC_METHOD_NAME = 22,
    DAC_FRAME_METHOD = 23,
    DAC_CODE = 26,
    DAC_OBJECT = 33,
    DAC_TYPE_NAME = 36,
    DAC_TYPE = 37,
    DAC_SLOT = 38,
    DAC_FIELD = 42,
    DAC_FRAME_NAME = 43,
    DAC_FILE_NAME = 45,
    DAC_GC = 46,
    DAC_SERVER_HEAPS = 47,
    DAC_SERVER_HEAP = 48,
    DAC_WORKSTATION_HEAP = 49,
    DAC_SEGMENT = 50,
    DAC_MODULE_STATICS = 57,
    DAC_SYNC_BLOCK = 59,
    DAC_HANDLES = 61,
    DAC_NESTED_EXCEPTION = 65,
    DAC_COMMON_TYPES = 70,
    DAC_STACK_REFERENCES = 79,
    DAC_REGISTER_NAME = 80,
    /* Of `sos6`, `sos8`, `sos12`, `sos14` and `sos15`. */
    DAC6_COLLECTIBLE = 3,
    DAC8_GENERATIONS = 4,
    DAC8_SERVER_GENERATIONS = 6,
    DAC8_LOAD_CONTEXT = 8,
    DAC12_SHARED_ALLOCATION = 3,
    DAC14_STATICS = 3,
    DAC15_SLOTS = 3,
    /* Of `process`, of a task and of a walk. */
    DAC_FLUSH = 3,
    DAC_TASK_BY_OS_ID = 7,
    DAC_TASK_WALK = 11,
    DAC_WALK_CONTEXT = 3,
    DAC_WALK_NEXT = 5,
    DAC_WALK_FRAME = 8,
    DAC_WALK_REQUEST = 9,
    /* Of a frame, and of one of its values. */
    DAC_ARGUMENT_COUNT = 6,
    DAC_ARGUMENT = 7,
    DAC_LOCAL_COUNT = 8,
    DAC_LOCAL = 9,
    DAC_VALUE_BYTES = 6,
    DAC_VALUE_PLACE_COUNT = 28,
    DAC_VALUE_PLACE = 29,
};

/* It may not move. An interface that the version lacks is NULL, and calls of it fail. */
struct dac {
    const void *methods; /* which makes this the DAC's data target */
    const struct dump_target *target;
    void *process, *sos, *sos6, *sos8, *sos12, *sos14, *sos15;
    uint64_t last_number;     /* the address of its last read of four bytes */
    uint64_t changed_address; /* where such a read gets `changed_number` instead */
    uint32_t changed_number;
};

bool dac_open(struct dac *dac, const struct dump_target *target, const char *path,
              struct error *error);
/* Gives the HRESULT. */
int32_t dac_call(void *object, enum dac_slot slot, const uint64_t arguments[6]);
#define DAC_OUT(pointer) ((uint64_t)(uintptr_t)(pointer))
/* True for S_OK. */
#define DAC_CALL(object, slot, ...) (dac_call(object, slot, (uint64_t[6]){__VA_ARGS__}) == 0)
/* For the methods of `sos` that give a name. The caller frees it. NULL where there is none. */
char *dac_name(struct dac *dac, enum dac_slot slot, uint64_t subject);

struct dac_frame {
    uint64_t stack, code;
    uint64_t record; /* of the runtime's own, for a frame that is no method's; or 0 */
    void *variables; /* where they were asked for; the caller releases it */
};

typedef VEC(struct dac_frame) dac_frames;

/* Appends a thread's frames, innermost first. False where the walk ended early. */
bool dac_walk_stack(struct dac *dac, uint32_t os_id, bool with_variables, dac_frames *frames);
