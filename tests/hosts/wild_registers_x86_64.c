/* Runs code with no unwind data, whose frame and stack pointers hold anything at all. */
#include <stdint.h>

#include "tests/hosts/host.h"

void spin_with(uintptr_t frame_pointer, uintptr_t stack_pointer, long rounds);
__asm__(".text\n"
        ".type spin_with, @function\n"
        "spin_with:\n"
        "    mov %rbp, %r8\n"
        "    mov %rsp, %r9\n"
        "    mov %rdi, %rbp\n"
        "    test %rsi, %rsi\n"
        "    cmovnz %rsi, %rsp\n"
        "1:  dec %rdx\n"
        "    jnz 1b\n"
        "    mov %r9, %rsp\n"
        "    mov %r8, %rbp\n"
        "    ret\n"
        ".size spin_with, . - spin_with\n");

static void scenario(void)
{
    uintptr_t cycle[2] = {(uintptr_t)cycle, (uintptr_t)spin_with + 8};
    uintptr_t wild[] = {8, UINTPTR_MAX - 7, 1ULL << 63, (uintptr_t)cycle, (uintptr_t)cycle + 3};
    for (size_t i = 0; i < COUNT_OF(wild); i++)
        spin_with(wild[i], 0, 100000000);
    for (size_t i = 0; i < 3; i++)
        spin_with(wild[i], wild[i], 100000000);
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
