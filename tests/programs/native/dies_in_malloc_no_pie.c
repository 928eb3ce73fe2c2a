// Here malloc's address is in the program, so the agent cannot tell whose blocks it holds.
// flags: -fno-builtin -fno-pie
// link: m -no-pie
#include "tests/programs/native/dies_in_malloc.c" // NOLINT(bugprone-suspicious-include)

void *(*volatile allocate)(size_t);

__attribute__((constructor)) static void take_the_address(void)
{
    allocate = malloc;
}
