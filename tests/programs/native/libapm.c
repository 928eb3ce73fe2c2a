/* The least that a CLR profiler must be to hold the runtime's one slot: it agrees to everything. */
#include <stddef.h>

enum {
    METHOD_COUNT = 128,
    CREATE_INSTANCE = 3
};

typedef void method(void);

static method *factory_methods[METHOD_COUNT], *profiler_methods[METHOD_COUNT];
static method **factory = factory_methods, **profiler = profiler_methods;

int DllGetClassObject(const void *class, const void *interface, void **object);

static int agree(void)
{
    return 0;
}

static int query_interface(void *self, const void *interface, void **object)
{
    (void)interface;
    *object = self;
    return 0;
}

static int create_instance(void *self, void *outer, const void *interface, void **object)
{
    (void)self, (void)outer;
    return query_interface(&profiler, interface, object);
}

int DllGetClassObject(const void *class, const void *interface, void **object)
{
    (void)class;
    for (size_t i = 0; i < METHOD_COUNT; i++)
        factory_methods[i] = profiler_methods[i] = (method *)agree;
    factory_methods[0] = profiler_methods[0] = (method *)query_interface;
    factory_methods[CREATE_INSTANCE] = (method *)create_instance;
    return query_interface(&factory, interface, object);
}
