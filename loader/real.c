#include "loader/real.h"

static const char *const names[REAL_CALL_COUNT] = {
#define X(name) #name,
    REAL_CALLS(X)
#undef X
};

static void *_Atomic addresses[REAL_CALL_COUNT];
static void *scope = RTLD_NEXT;

void *real_find(enum real_call call)
{
    void *address = atomic_load_explicit(&addresses[call], memory_order_relaxed);
    if (!address) {
        address = dlsym(scope, names[call]);
        atomic_store_explicit(&addresses[call], address, memory_order_relaxed);
    }
    return address;
}

void real_find_all(bool interposed)
{
    if (!interposed)
        scope = RTLD_DEFAULT;
    for (int call = 0; call < REAL_CALL_COUNT; call++)
        real_find((enum real_call)call);
}
