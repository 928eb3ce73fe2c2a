/* A forked copy of a .NET process, which sends its memory to the command: see copy_request.h. */
#pragma once

#include <stdint.h>

/* As DllGetClassObject gives it. The data of the attach is the path of the command's socket. */
void *copy_profiler_factory(void);

/* All that the forked child does. It closes `resume` when the process may go on. */
_Noreturn void copy_serve(int socket, int resume, int parent);
