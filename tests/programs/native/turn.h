/* The body of two libraries that have the same code at the same place, in frames of two sizes. */
#pragma once

void TURN(void);

void TURN(void)
{
    volatile long words[FRAME_WORDS] = {0};
    for (long i = 0; i < 400000; i++)
        words[i % 16] += i;
}
