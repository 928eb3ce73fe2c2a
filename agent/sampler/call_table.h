/* For the tables of system calls' names. */
#pragma once

#include <sys/syscall.h>

#define CALL(name) [SYS_##name] = #name

/* Of a call that not every architecture has, or NULL. */
const char *call_name_of_architecture(long number);
