/* Where in its function a frame is: see "Places" in docs/format.md. For the collector only. */
#pragma once

#include "lib/events/place_fields.h"

/* A trace has the sum of the two. The distance is the same throughout a place, and 0 for none. */
struct code_frame {
    uint64_t function; /* as from code_map_identify */
    uint64_t distance;
};

struct code_place {
    enum place_kind kind;
    int32_t offset;
    uint32_t inlined_count;
    struct {
        uint64_t function;
        int32_t offset;
    } inlined[PLACE_MAX_INLINED]; /* innermost first */
};

/* As a callee: the frame was running itself, or it called what no stack shows. */
#define CALLEE_NONE 0
#define CALLEE_UNSEEN 1

/* Takes what code_map_identify does, and the function of the frame before, which this one called.
 */
struct code_frame places_locate(uint64_t address, uint64_t time, uint32_t epoch, uint64_t callee);
/* Of a frame with a distance. False where its code has gone since. */
bool places_describe(struct code_frame frame, struct code_place *place);
