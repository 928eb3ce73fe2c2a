#include "tests/unit/store/fake_code_map.h"

#include <stdio.h>

#include "agent/code/code_map.h"
#include "agent/code/managed_pdbs.h"
#include "agent/code/places.h"
#include "lib/events/selftrace_events.h"

static const struct native_module library = {
    .serial = 1,
    .start = NATIVE_FUNCTION(0),
    .end = NATIVE_FUNCTION(FUNCTION_COUNT),
    .file_address = 0x2000,
    .path = "/lib/libfake.so",
    .build_id = "00c0ffee",
};
static const struct managed_module assembly = {
    .module_id = 0x7d0000001000, .assembly_id = 7, .path = "/app/Fake.dll"};

static bool is_native(uint64_t address)
{
    return address >= library.start && address < library.end;
}

uint64_t code_map_identify(uint64_t address, uint64_t time, uint32_t epoch)
{
    (void)time;
    (void)epoch;
    if (address < SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_COUNT))
        return address;
    return address - address % FUNCTION_SIZE;
}

bool code_map_describe(uint64_t id, struct code_name *name)
{
    static char text[32];
    unsigned number = (unsigned)(id / FUNCTION_SIZE % FUNCTION_COUNT);
    snprintf(text, sizeof text, is_native(id) ? "native_%u" : "Managed%u", number);
    *name = (struct code_name){
        .start = id,
        .size = FUNCTION_SIZE,
        .name = id == NAMELESS_FUNCTION ? NULL : text,
        .module = is_native(id) ? &library : NULL,
        .method = {.method_id = id,
                   .token = 0x06000000 + number,
                   .type_name = "Fake.Type",
                   .signature = "void  ()",
                   .module = &assembly},
    };
    return id != FORGOTTEN_FUNCTION;
}

struct code_frame places_locate(uint64_t address, uint64_t time, uint32_t epoch, uint64_t callee)
{
    (void)callee;
    return (struct code_frame){code_map_identify(address, time, epoch), 0};
}

bool places_describe(struct code_frame frame, struct code_place *place)
{
    (void)frame;
    (void)place;
    return false;
}

const char *managed_pdbs_find(uint64_t module_id)
{
    (void)module_id;
    return NULL;
}
