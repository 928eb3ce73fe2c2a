// flags: -O2 -fomit-frame-pointer
/* Native frames, with no frame pointers, between two managed ones. */
int trampoline_bounce(int depth, int (*callback)(void));

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) int trampoline_bounce(int depth, int (*callback)(void))
{
    volatile int result = depth > 1 ? trampoline_bounce(depth - 1, callback) : callback();
    return result;
}
