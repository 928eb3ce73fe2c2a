/* Two plugins that differ in their frames' sizes and names, and so take each other's addresses. */
#pragma once

#define DEFINE_PLUGIN(name, frame_size)                                                            \
    static __thread volatile long calls;                                                           \
    __attribute__((noinline)) static void name(long rounds)                                        \
    {                                                                                              \
        volatile char frame[frame_size] = {0};                                                     \
        for (long i = 0; i < rounds; i++)                                                          \
            frame[i % (frame_size)] = (char)i;                                                     \
        calls += frame[0];                                                                         \
    }                                                                                              \
    void plugin_run(long rounds);                                                                  \
    void plugin_run(long rounds)                                                                   \
    {                                                                                              \
        name(rounds);                                                                              \
        calls++;                                                                                   \
    }
