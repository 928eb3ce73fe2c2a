/* Calls of every shape that a compiler makes. Nothing here allocates, so a handler may. */
#include <alloca.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default"), noinline))
#define PRIVATE static __attribute__((noinline))

EXPORTED long subject_run(long seed);
EXPORTED long subject_call(long (*callback)(long), long argument);
EXPORTED const void *subject_private_address(void);
long odd_frames(long (*callback)(long));

static volatile long sink;

PRIVATE long leaf(long value)
{
    return value * 3 + sink;
}

PRIVATE long many_registers(long a)
{
    long b = leaf(a);
    long c = leaf(b);
    long d = leaf(c);
    long e = leaf(d);
    long f = leaf(e);
    return leaf(f) ^ (a * b + c * d + e * f);
}

PRIVATE long big_frame(long value)
{
    volatile long words[3000];
    words[0] = words[2999] = value;
    return leaf(words[0]) + words[2999];
}

PRIVATE long growing_frame(long value)
{
    volatile long *words = alloca((size_t)(value & 7) * 16 + 16);
    words[0] = value;
    return leaf(words[0]) + words[0];
}

/* Without rules, neither a realigned frame nor the place of a saved rbx can be known. */
#ifdef WITHOUT_RULES
#define ALIGNMENT 16
#define ODD_CALLEE labs
#else
#define ALIGNMENT 64
#define ODD_CALLEE many_registers
#endif

PRIVATE long realigned_frame(long value, long b, long c, long d, long e, long f, long on_stack)
{
    _Alignas(ALIGNMENT) volatile long aligned[8];
    volatile long *words = alloca((size_t)(value & 7) * 16 + 16);
    aligned[0] = words[0] = value + b + c + d + e + f;
    return many_registers(aligned[0]) + words[0] + on_stack;
}

PRIVATE long tail_call(long value)
{
    return many_registers(value + 1);
}

PRIVATE long recurse(long depth)
{
    if (depth > 0)
        sink = recurse(depth - 1);
    return sink + 1;
}

static int compare(const void *a, const void *b)
{
    return (int)(leaf(*(const int *)a) - leaf(*(const int *)b));
}

PRIVATE long through_libc(long value)
{
    int numbers[] = {4, 2, (int)value & 7, 1};
    qsort(numbers, 4, sizeof *numbers, compare);
    char text[300];
    memset(text, 'x', sizeof text - 1 - (size_t)(value & 7));
    text[200] = '\0';
    struct timespec now;
    /* A fine clock starts again when it is overtaken by a tick, as a stepped one would be. */
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (long)strlen(text) + numbers[0];
}

long subject_run(long seed)
{
    long total = leaf(seed) + many_registers(seed) + big_frame(seed) + growing_frame(seed);
    total += realigned_frame(seed, sink, sink, sink, sink, sink, sink);
    total += tail_call(seed) + recurse(3) + through_libc(seed);
    return total + odd_frames(ODD_CALLEE);
}

long subject_call(long (*callback)(long), long argument)
{
    volatile long words[5] = {argument};
    return callback(words[0]) + words[4];
}

const void *subject_private_address(void)
{
    return (const void *)many_registers;
}
