/* new and delete, for native_memory.c. */
#include <cstddef>
#include <new>

struct alignas(64) Aligned {
    char bytes[20000];
};

extern "C" void *new_array(size_t size)
{
    return new char[size];
}

extern "C" void delete_array(void *block)
{
    delete[] static_cast<char *>(block);
}

extern "C" void *new_aligned(size_t)
{
    return new (std::nothrow) Aligned;
}

extern "C" void delete_aligned(void *block)
{
    delete static_cast<Aligned *>(block);
}
