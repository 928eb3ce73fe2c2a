// flags: -O2 -fomit-frame-pointer
#include "tests/programs/native/burn.h"

void self_timed_outer(double seconds);

void self_timed_outer(double seconds)
{
    burn(seconds);
    __asm__ volatile(""); /* no tail call */
}
