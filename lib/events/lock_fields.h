/* The event that says what a lock belongs to. See docs/format.md. */
#pragma once

#include "lib/events/selftrace_fields.h"

#define LOCK_TYPE_FIELDS(F, O) F(u64, LockID) F(text, TypeName)
DECODER(lock_type, LOCK_TYPE_FIELDS)
