// The floor of any sampler that uses signals.
#include "tests/bench/programs/timers.h"

static void on_timer(int number)
{
    (void)number;
}
