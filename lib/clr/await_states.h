/* The states in which an async method rests, as its IL stores them. */
#pragma once

#include "lib/clr/il.h"

/* The state that the steps from `at` on store before an await; negative for none. */
int32_t clr_state_stored(const clr_il_steps *steps, size_t at);
/*
 * How many awaits come before the one with that state in a MoveNext, which is how a PDB lists them.
 * It is the state itself, unless the compiler has dropped an await that cannot be reached.
 */
int32_t clr_await_number(const struct clr *clr, uint64_t method, int32_t state);
