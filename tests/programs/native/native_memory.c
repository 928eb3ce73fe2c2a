// flags: -O1 -fno-builtin -fno-pie
// link: -no-pie -Wl,-rpath,$ORIGIN
/*
 * native_memory [SCENARIO]: a function called keeps_X leaves 50 MB allocated unless it says
 * otherwise, and one called drops_X leaves nothing. No block is touched. The program is not
 * relocatable and takes the address of free, which is therefore that of a stub of its own.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAMED __attribute__((noinline)) static
#define MB ((size_t)1000000)
#define MIB ((size_t)1 << 20)
#define SIZE 20000
#define COUNT 2500
#define EACH(blocks) for (void **block = (blocks); block < (blocks) + COUNT; block++)

static void *kept[COUNT];
static void *volatile sink;

/* Freed last, so that no address is given out again to hide a free that was missed. */
static struct {
    void *blocks[COUNT];
    void (*give)(void *);
} dropped[16];
static size_t dropped_count;

#define WAY(name, take, give_with)                                                                 \
    NAMED void keeps_##name(void)                                                                  \
    {                                                                                              \
        EACH(kept)(*block = (take));                                                               \
    }                                                                                              \
    NAMED void drops_##name(void)                                                                  \
    {                                                                                              \
        EACH(dropped[dropped_count].blocks)(*block = (take));                                      \
        dropped[dropped_count++].give = (give_with);                                               \
    }

static void *aligned_by_posix(void)
{
    void *block = NULL;
    return posix_memalign(&block, 64, SIZE) == 0 ? block : NULL;
}

static void shrink(void *block)
{
    sink = realloc(block, 16);
}

static void *(*found_take)(size_t);
static void (*found_give)(void *);

WAY(malloc, malloc(SIZE), free)
WAY(calloc, calloc(SIZE / 8, 8), free)
WAY(realloc, realloc(malloc(16), SIZE), shrink)
WAY(aligned, aligned_alloc(32, SIZE), free)
WAY(posix, aligned_by_posix(), free)
WAY(dlsym, found_take(SIZE), found_give)
WAY(library, found_take(SIZE), found_give)
WAY(new, found_take(SIZE), found_give)
WAY(nothrow, found_take(SIZE), found_give)

#define USE(name) (drops_##name(), keeps_##name())

static int find(void *library, const char *take, const char *give)
{
    found_take = (void *(*)(size_t))dlsym(library, take);
    found_give = (void (*)(void *))dlsym(library, give);
    return found_take && found_give;
}

static char *map(void *at, size_t size, int access)
{
    return mmap(at, size, access, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}

NAMED void keeps_half_a_mapping(void)
{
    munmap(map(NULL, 96 * MIB, PROT_WRITE) + 24 * MIB, 48 * MIB);
}

NAMED void *drops_remapped(void)
{
    return map(NULL, 20 * MIB, PROT_WRITE);
}

NAMED void keeps_remapped(void)
{
    sink = mremap(drops_remapped(), 20 * MIB, 48 * MIB, MREMAP_MAYMOVE);
}

NAMED void drops_mappings(void)
{
    map(NULL, 500 * MIB, PROT_NONE);
    map(map(NULL, 50 * MIB, PROT_WRITE), 50 * MIB, PROT_NONE);
    munmap(map(NULL, 50 * MIB, PROT_WRITE), 50 * MIB);
}

static void *give_back(void *unused)
{
    for (size_t i = 0; i < dropped_count; i++)
        EACH(dropped[i].blocks) dropped[i].give(*block);
    return unused;
}

/* `cpp_library` may be NULL. */
static void use_every_way(const char *library, const char *cpp_library)
{
    void *cpp = cpp_library ? dlopen(cpp_library, RTLD_LAZY) : NULL;
    if (cpp && find(cpp, "new_array", "delete_array"))
        USE(new);
    if (cpp && find(cpp, "new_aligned", "delete_aligned"))
        USE(nothrow);
    if (find(dlopen(library, RTLD_LAZY), "library_keeps", "library_frees"))
        USE(library);
    if (find(RTLD_DEFAULT, "malloc", "free"))
        USE(dlsym);
    USE(malloc), USE(calloc), USE(realloc), USE(aligned), USE(posix);
    keeps_half_a_mapping();
    keeps_remapped();
    /* A child's frees are its own. */
    if (fork() == 0) {
        EACH(kept) free(*block);
        _exit(0);
    }
    wait(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, give_back, NULL);
    pthread_join(thread, NULL);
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

static void keep_200_megabytes(void)
{
    for (size_t sum = 0, size = 0; sum < 200 * MB; sum += size) {
        size = 1000 + (size * 31 + 7) % 15000;
        keeps_little(size);
        drops_much(size);
    }
}

/* Its blocks are about as large as the gaps between samples. */
NAMED void drops_large(void)
{
    free(sink = malloc((size_t)128 * 1024));
}

static void keep_beside_large_blocks(void)
{
    for (size_t sum = 0; sum < 200 * MB; sum += SIZE) {
        keeps_little(SIZE);
        drops_large();
    }
}

#ifdef RTLD_DEEPBIND
/* dlopen finds both by the path of its caller. */
static int bind_deeply(const char *with_malloc, const char *without)
{
    void *library = dlopen(with_malloc, RTLD_LAZY | RTLD_DEEPBIND);
    if (!((_Bool(*)(void))dlsym(library, "uses_own_malloc"))())
        return 1;
    dlclose(library);
    if (find(dlopen(without, RTLD_LAZY | RTLD_DEEPBIND), "library_keeps", "library_frees"))
        keeps_library();
    return 0;
}
#endif

/* No import table leads to this free. */
NAMED void drops_unseen(void)
{
    find(RTLD_NEXT, "malloc", "free");
    EACH(kept)(*block = malloc(SIZE));
    EACH(kept) found_give(*block);
}

/* More blocks than the agent follows. */
NAMED void keeps_many(void)
{
    for (int i = 0; i < 20000; i++)
        sink = malloc((size_t)130 * 1024);
}

/* For each line of input, it keeps more, or with "free" gives the last ones back. */
static void follow_input(void)
{
    for (char line[16]; fgets(line, sizeof line, stdin); puts("done"), fflush(stdout))
        if (line[0] == 'f')
            EACH(kept) free(*block);
        else
            keeps_malloc();
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    if (strcmp(scenario, "ways") == 0) {
        use_every_way(argv[2], argv[3]);
    } else if (strcmp(scenario, "known") == 0) {
        keep_200_megabytes();
    } else if (strcmp(scenario, "large") == 0) {
        keep_beside_large_blocks();
#ifdef RTLD_DEEPBIND
    } else if (strcmp(scenario, "deep") == 0) {
        return bind_deeply(argv[2], argv[3]);
#endif
    } else if (strcmp(scenario, "unseen") == 0) {
        drops_unseen();
        keeps_malloc();
        /* It comes after the program, and not after the agent. */
        return dlsym(RTLD_NEXT, "selftrace_mark") == NULL;
    } else if (strcmp(scenario, "many") == 0) {
        keeps_many();
    } else if (strcmp(scenario, "pairs") == 0) {
        for (long count = strtol(argv[2], NULL, 10); count > 0; count--)
            free(sink = malloc(32));
    } else {
        follow_input();
    }
}
