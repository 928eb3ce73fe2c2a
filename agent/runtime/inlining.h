/*
 * Under DOTNET_RichDebugInfo the runtime never frees the two arrays in which the JIT describes a
 * method, even once the method is gone. So a host that compiles for ever would grow for ever.
 */
#pragma once

/* On each round. Takes back the loader's setting once the runtime has compiled a great deal. */
void inlining_bound(void);
