/*
 * A dump or a copy names a nested type with its outer class, and a static field with its class. The
 * runtime's walk does neither.
 */
#pragma once

#include "cli/heap/census.h"

/* As the walk has it: "Inner<A,B>[]" for "Space.Outer<A>+Inner<B>[]". The caller frees it. */
char *heap_short_name(const char *name);
/* Where only one of two has the full names, it gets the short ones. Kinds may then share a name. */
void heap_names_align(struct heap_census *one, struct heap_census *other);
