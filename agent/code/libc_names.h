/* libc picks its string functions for the processor, and exports no symbol for those it picked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Uses the dynamic loader. */
void libc_names_init(void);
/* The name by which programs call the function that starts at `address`, or NULL. */
const char *libc_names_find(uintptr_t address);
/* Whether a library with this file name is the C library. */
bool libc_is_file(const char *name);
