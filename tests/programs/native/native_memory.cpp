// flags: -O1 -fno-builtin -fno-pie
// link: dl -no-pie
/*
 * native_memory SCENARIO [ARGUMENT]: a function called keeps_X leaves 200 MB allocated, or 50 MB in
 * `ways`, and one called drops_X leaves nothing. No block is touched. It is not relocatable and
 * takes the address of free, so that the address is that of a stub in the program.
 */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dlfcn.h>
#include <initializer_list>
#include <new>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED extern "C" __attribute__((noinline))

static const size_t MB = 1000000, PAGES = 1 << 20;
static const size_t SIZE = 20000, COUNT = 50 * MB / SIZE;
static void *blocks[COUNT];
static void *volatile sink;

struct alignas(64) Aligned {
    char bytes[SIZE];
};

#define EACH for (void *&block : blocks)
#define WAY(name, take, give)                                                                      \
    NAMED void keeps_##name()                                                                      \
    {                                                                                              \
        EACH block = take;                                                                         \
    }                                                                                              \
    NAMED void drops_##name()                                                                      \
    {                                                                                              \
        EACH block = take;                                                                         \
    }                                                                                              \
    static void name##_way()                                                                       \
    {                                                                                              \
        drops_##name();                                                                            \
        dropped(blocks, [](void *block) { give; });                                                \
        keeps_##name();                                                                            \
    }

/* Blocks are freed last, so that no address is given out again to hide a free that was missed. */
static struct {
    void *blocks[COUNT];
    void (*give)(void *);
} held[16];
static size_t held_count;

static void dropped(void **taken, void (*give)(void *))
{
    memcpy(held[held_count].blocks, taken, sizeof blocks);
    held[held_count++].give = give;
}

static void *aligned_by_posix()
{
    void *block = nullptr;
    return posix_memalign(&block, 64, SIZE) == 0 ? block : nullptr;
}

static void *map(size_t size, int access = PROT_READ | PROT_WRITE)
{
    return mmap(nullptr, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void (*volatile free_pointer)(void *);
static void *(*found_malloc)(size_t), *(*library_keeps)(size_t);
static void (*found_free)(void *), (*library_frees)(void *);

WAY(malloc, malloc(SIZE), free_pointer(block))
WAY(calloc, calloc(SIZE / 8, 8), free(block))
WAY(realloc, realloc(malloc(16), SIZE), sink = realloc(block, 16))
WAY(aligned, aligned_alloc(32, SIZE), free(block))
WAY(posix, aligned_by_posix(), free(block))
WAY(new, new char[SIZE], delete[] static_cast<char *>(block))
WAY(nothrow, new (std::nothrow) Aligned, delete static_cast<Aligned *>(block))
WAY(dlsym, found_malloc(SIZE), found_free(block))
WAY(library, library_keeps(SIZE), library_frees(block))

NAMED void keeps_half_a_mapping()
{
    char *start = static_cast<char *>(map(96 * PAGES));
    munmap(start + 24 * PAGES, 48 * PAGES);
}

NAMED void *drops_remapped()
{
    return map(20 * PAGES);
}

NAMED void keeps_remapped()
{
    sink = mremap(drops_remapped(), 20 * PAGES, 48 * PAGES, MREMAP_MAYMOVE);
}

NAMED void drops_mappings()
{
    sink = map(500 * PAGES, PROT_NONE);
    sink = mmap(map(50 * PAGES), 50 * PAGES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                0);
    munmap(map(50 * PAGES), 50 * PAGES);
}

template <typename Pointer> static void find(Pointer &pointer, void *library, const char *name)
{
    pointer = reinterpret_cast<Pointer>(dlsym(library, name));
}

static void *give_back(void *)
{
    for (size_t i = 0; i < held_count; i++)
        for (void *block : held[i].blocks)
            held[i].give(block);
    return nullptr;
}

static void use_every_way(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    find(library_keeps, library, "library_keeps");
    find(library_frees, library, "library_frees");
    find(found_malloc, RTLD_DEFAULT, "malloc");
    find(found_free, RTLD_DEFAULT, "free");
    free_pointer = free;
    for (auto way : {malloc_way, calloc_way, realloc_way, aligned_way, posix_way, new_way,
                     nothrow_way, dlsym_way, library_way, keeps_half_a_mapping, keeps_remapped})
        way();
    /* A child's frees are its own. */
    if (fork() == 0) {
        EACH library_frees(block);
        _exit(0);
    }
    wait(nullptr);
    pthread_t thread;
    pthread_create(&thread, nullptr, give_back, nullptr);
    pthread_join(thread, nullptr);
    drops_mappings();
}

NAMED void keeps_little(size_t size)
{
    sink = malloc(size);
}

NAMED void drops_much(size_t size)
{
    for (int i = 0; i < 20; i++)
        free(sink = malloc(size));
}

static void keep_and_drop()
{
    for (size_t kept = 0, size = 0; kept < 200 * MB; kept += size) {
        size = 1000 + (size * 31 + 7) % 15000;
        keeps_little(size);
        drops_much(size);
    }
}

/* A free that no import table leads to, of blocks whose addresses are then used again. */
NAMED void drops_unseen()
{
    void (*hidden_free)(void *);
    find(hidden_free, RTLD_NEXT, "free");
    EACH block = malloc(SIZE);
    EACH hidden_free(block);
}

/* More blocks than the agent follows. */
NAMED void keeps_many()
{
    for (int i = 0; i < 20000; i++)
        sink = malloc(130 * 1024);
}

/* Prints the nanoseconds of CPU time, the agent's included, for each pair. */
static void time_pairs(long count)
{
    clock_t start = clock();
    for (long i = 0; i < count; i++)
        free(sink = malloc(32));
    printf("%.2f\n", static_cast<double>(clock() - start) * 1e9 / CLOCKS_PER_SEC /
                         static_cast<double>(count));
}

/* For each line of input, it keeps 50 MB more, or with "free" gives the last ones back. */
static void follow_input()
{
    for (char line[16]; fgets(line, sizeof line, stdin); puts("done"), fflush(stdout))
        if (line[0] == 'f')
            EACH free(block);
        else
            keeps_malloc();
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    if (strcmp(scenario, "ways") == 0) {
        use_every_way(argv[2]);
    } else if (strcmp(scenario, "known") == 0) {
        keep_and_drop();
    } else if (strcmp(scenario, "unseen") == 0) {
        drops_unseen();
        keeps_malloc();
    } else if (strcmp(scenario, "many") == 0) {
        keeps_many();
        keeps_malloc();
    } else if (strcmp(scenario, "pairs") == 0) {
        time_pairs(atol(argv[2]));
    } else {
        follow_input();
    }
}
