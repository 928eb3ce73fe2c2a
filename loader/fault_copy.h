/* The one routine that may fault, which each architecture has in assembly. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* Copies whole words while it can, so that no pointer is torn. False unless `*may_fault`. */
bool fault_copy(uintptr_t address, void *to, size_t size, const volatile bool *may_fault);
/* Where the context is inside fault_copy, makes that return false. */
bool fault_copy_abandon(ucontext_t *context);
