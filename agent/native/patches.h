/* Puts the hooks into the import tables of the host's libraries. No code is changed. */
#pragma once

#include <stdbool.h>

/*
 * Whether new libraries are patched as dlopen returns. glibc's dlopen looks at its
 * caller, so there the loader hears of each library instead, before its constructors.
 */
extern const bool patches_follow_dlopen;

/*
 * In the host's constructor. False where the program has a malloc of its own, whose calls no import
 * table sees: only its mappings are then followed.
 */
bool patches_install(void);
/* For the thread that has just loaded libraries, once they are relocated. */
void patches_extend(void);
