/* Exports names that the agent's libraries also define, and its own environment calls, as bash
 * does. */
// link: -rdynamic
#include "tests/hosts/host.h"

#define TRAP(name)                                                                                 \
    __attribute__((visibility("default"))) void trap_##name(void) __asm__(#name);                  \
    void trap_##name(void)                                                                         \
    {                                                                                              \
        check_failed("somebody called the host's " #name, __LINE__);                               \
    }

TRAP(LZ4F_compressBegin)
TRAP(LZ4F_compressFrame)
TRAP(LZ4_compress_default)
TRAP(LZ4_compress_fast)
TRAP(XXH32)
TRAP(ini_parse)
TRAP(ini_parse_stream)
TRAP(ini_parse_string)
TRAP(_Unwind_Backtrace)
TRAP(_Unwind_RaiseException)
TRAP(_Ux86_64_create_addr_space)
TRAP(_Ux86_64_init_remote)
TRAP(_Ux86_64_step)
TRAP(_Ux86_64_dwarf_search_unwind_table)
TRAP(urcu_mb_register_thread)
TRAP(urcu_mb_synchronize_rcu)
TRAP(buf_release)
TRAP(error_set)
TRAP(setenv)
TRAP(putenv)

static void scenario(void)
{
    must_be_sampled();
}

int main(void)
{
    return host_main(scenario);
}
