/* The value that the loader gives DOTNET_RichDebugInfo. Any but 0 turns it on, and nobody else
 * writes this one: so the variable is known as ours in an exec, and its value in the JIT's memory.
 */
#pragma once

#define RICH_DEBUG_INFO_VALUE 0x5e1f7ace
#define RICH_DEBUG_INFO_TEXT "5e1f7ace"
