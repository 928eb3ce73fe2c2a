/*
 * Names the runtime's code from its memory, when a stack first has it. For the collector only.
 *
 * Memory tells what is at an address now. Where code can be freed, that names an earlier sample
 * only if nothing was freed in between (see finalizer.h), or if the same method has settled there.
 */
#pragma once

#include "agent/code/managed_index.h"

enum lookup_finding {
    LOOKUP_NOTHING,
    LOOKUP_STUB,
    LOOKUP_METHOD, /* or the place of one that was freed */
};

/* Adds the method or the image that is at `address` now, for a stack of that `time`. */
enum lookup_finding managed_lookup(uint64_t address, uint64_t time);
/* The marker for a stub at this address. */
uint64_t managed_lookup_stub(uint64_t address, uint64_t time);
/* Whether the host has lately been freeing code soon after it ran, too soon for a sure look. */
bool managed_lookup_sees_churn(void);
/* On each round, before managed_methods_forget. */
void managed_lookup_refresh(void);
/* Ends the freeable methods, whose lives events will tell from now on. */
void managed_lookup_release(void);
