/* Runs code with no unwind data, whose frame pointer, link and stack pointer hold anything. */
#include <stdint.h>

#include "tests/hosts/host.h"

void spin_with(uintptr_t frame_pointer, uintptr_t stack_pointer, long rounds);
__asm__(".text\n"
        ".type spin_with, %function\n"
        "spin_with:\n"
        "    mov x8, x29\n"
        "    mov x9, sp\n"
        "    mov x10, x30\n"
        "    mov x29, x0\n"
        "    mov x30, x0\n"
        "    cbz x1, 1f\n"
        "    mov sp, x1\n"
        "1:  subs x2, x2, #1\n"
        "    b.ne 1b\n"
        "    mov sp, x9\n"
        "    mov x29, x8\n"
        "    mov x30, x10\n"
        "    ret\n"
        ".size spin_with, . - spin_with\n");

static void scenario(void)
{
    uintptr_t cycle[2] = {(uintptr_t)cycle, (uintptr_t)spin_with + 32};
    uintptr_t wild[] = {8, UINTPTR_MAX - 7, 1ULL << 63, (uintptr_t)cycle, (uintptr_t)cycle + 3};
    for (size_t i = 0; i < COUNT_OF(wild); i++)
        spin_with(wild[i], i < 3 ? wild[i] : 0, 30000000);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
