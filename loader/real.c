#include "loader/real.h"

static const char *const names[REAL_CALL_COUNT] = {
#define X(name) #name,
    REAL_CALLS(X)
#undef X
};

static void *_Atomic addresses[REAL_CALL_COUNT];

void *real_find(enum real_call call)
{
    void *address = atomic_load_explicit(&addresses[call], memory_order_relaxed);
    if (!address) {
        address = dlsym(RTLD_NEXT, names[call]);
        atomic_store_explicit(&addresses[call], address, memory_order_relaxed);
    }
    return address;
}

void real_find_all(void)
{
    for (int call = 0; call < REAL_CALL_COUNT; call++)
        real_find((enum real_call)call);
}
