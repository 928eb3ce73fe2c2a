/* The build compiles this file with optimisation in any case: see hook_dlsym. */
#include "agent/native/hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/native/sampling.h"

#undef mmap64 /* musl makes it a macro */
#ifndef RTLD_DEEPBIND
#define RTLD_DEEPBIND 0
#endif

/* Every argument of these functions is a word, so one hook serves all that begin alike. */
typedef uintptr_t word;
typedef void *any_function(word, word, word, word, word, word);

#define CALLER ((uintptr_t)__builtin_return_address(0))

/* clang-format off */
#define SIZE_FIRST(X) X(valloc) X(pvalloc) X(mallocx)
#define SIZE_SECOND(X) X(memalign) X(aligned_alloc)
/* new and new[]: plain, nothrow, aligned, and both. */
#define OPERATORS(X) \
    X(_Znwm) X(_ZnwmRKSt9nothrow_t) X(_ZnwmSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_Znam) X(_ZnamRKSt9nothrow_t) X(_ZnamSt11align_val_t) X(_ZnamSt11align_val_tRKSt9nothrow_t)
#define DELETES(X, name) \
    X(name) X(name##m) X(name##RKSt9nothrow_t) X(name##St11align_val_t) \
    X(name##mSt11align_val_t) X(name##St11align_val_tRKSt9nothrow_t)
/* Whatever may end or move a block of malloc's, in libc, jemalloc, tcmalloc or mimalloc. */
#define FREES(X) \
    X(free) X(cfree) X(free_sized) X(free_aligned_sized) X(reallocf) X(__libc_free) \
    X(__libc_realloc) X(dallocx) X(sdallocx) X(tc_free) X(tc_free_sized) X(tc_cfree) X(tc_realloc) \
    X(tc_delete) X(tc_delete_sized) X(tc_deletearray) X(tc_deletearray_sized) X(mi_free) \
    X(mi_free_size) X(mi_free_aligned) X(mi_free_size_aligned) X(mi_cfree) X(mi_realloc) \
    X(mi_reallocn) X(mi_reallocf) X(mi_realloc_aligned) X(mi_rezalloc) X(mi_recalloc) \
    DELETES(X, _ZdlPv) DELETES(X, _ZdaPv)
#define OTHER_ALLOCATORS(X) X(malloc) X(calloc) X(posix_memalign)
#define RESIZERS(X) X(realloc) X(reallocarray) X(rallocx)
#define MAPPERS(X) X(mmap) X(mmap64) X(mremap) X(munmap)

#define DECLARE(name) static hook_function *real_##name;
SIZE_FIRST(DECLARE) SIZE_SECOND(DECLARE) OPERATORS(DECLARE) FREES(DECLARE)
OTHER_ALLOCATORS(DECLARE) RESIZERS(DECLARE) MAPPERS(DECLARE) DECLARE(dlsym) DECLARE(dlopen)
    /* clang-format on */

    void (*hooks_after_load)(void);
atomic_bool hooks_saw_deep_binding;

__attribute__((noinline, cold)) static void *count_at_watched(void *block, size_t size,
                                                              uintptr_t caller)
{
    addresses_forget_block(block);
    return sampling_count(size) ? sampling_take(block, size, caller, false) : block;
}

/* A block that was freed past the hooks is found out here, when its address is given out again. */
static inline void *count(void *block, size_t size, uintptr_t caller)
{
    if (address_may_be_watched(block))
        return count_at_watched(block, size, caller);
    return sampling_count(size) ? sampling_take(block, size, caller, false) : block;
}

/* One function of an allocator may call another through a hook. */
static inline void *call_uncounted(hook_function *real, word a, word b, word c)
{
    struct byte_countdown *own = sampling_countdown();
    uint64_t left = own->left;
    own->left = SAMPLING_HELD;
    void *result = ((void *(*)(word, word, word))real)(a, b, c);
    own->left = left;
    return result;
}

static void *hook_malloc(size_t size)
{
    return count(((void *(*)(size_t))real_malloc)(size), size, CALLER);
}

static void *hook_calloc(word items, word size)
{
    return count(call_uncounted(real_calloc, items, size, 0), items * size, CALLER);
}

static int hook_posix_memalign(void **block, word alignment, word size)
{
    int code = (int)(word)call_uncounted(real_posix_memalign, (word)block, alignment, size);
    if (code == 0)
        count(*block, size, CALLER);
    return code;
}

/* Before the call, after which another thread may have the address. */
static inline void forget(word block)
{
    if (address_may_be_watched((void *)block))
        addresses_forget_block((void *)block);
}

#define DEFINE(name, before, size)                                                                 \
    static void *hook_##name(word a, word b, word c)                                               \
    {                                                                                              \
        before;                                                                                    \
        return count(call_uncounted(real_##name, a, b, c), size, CALLER);                          \
    }
#define DEFINE_SIZE_FIRST(name) DEFINE(name, (void)0, a)
#define DEFINE_SIZE_SECOND(name) DEFINE(name, (void)0, b)
/* It may throw, so it leaves the countdown alone. */
#define DEFINE_OPERATOR(name)                                                                      \
    static void *hook_##name(word size, word b, word c)                                            \
    {                                                                                              \
        return count(((void *(*)(word, word, word))real_##name)(size, b, c), size, CALLER);        \
    }

__attribute__((noinline, cold)) static void *free_watched(word block, word b, word c,
                                                          hook_function *real)
{
    addresses_forget_block((void *)block);
    return ((void *(*)(word, word, word))real)(block, b, c);
}

#define DEFINE_FREE(name)                                                                          \
    static void *hook_##name(word block, word b, word c)                                           \
    {                                                                                              \
        return address_may_be_watched((void *)block)                                               \
                   ? free_watched(block, b, c, real_##name)                                        \
                   : ((void *(*)(word, word, word))real_##name)(block, b, c);                      \
    }

/* clang-format off */
SIZE_FIRST(DEFINE_SIZE_FIRST) SIZE_SECOND(DEFINE_SIZE_SECOND) OPERATORS(DEFINE_OPERATOR)
FREES(DEFINE_FREE)
DEFINE(realloc, forget(a), b)
DEFINE(rallocx, forget(a), b)
DEFINE(reallocarray, forget(a), (b * c))
    /* clang-format on */

    static size_t in_whole_pages(size_t size)
{
    size_t page = (size_t)getpagesize();
    return (size + page - 1) & -page;
}

/* The new mapping also ends whatever was there, be it replaced or unmapped past the hooks. */
static void *count_mapping(void *start, size_t size, bool is_memory, uintptr_t caller)
{
    if (start == MAP_FAILED)
        return start;
    size = in_whole_pages(size);
    addresses_forget_mapped(start, size);
    if (is_memory && sampling_count(size))
        sampling_take(start, size, caller, true);
    return start;
}

/* What cannot be written, or is not reserved, is address space and no memory yet. */
#define DEFINE_MAP(name)                                                                           \
    static void *hook_##name(word hint, word size, word access, word flags, word fd, word offset)  \
    {                                                                                              \
        return count_mapping(                                                                      \
            ((any_function *)real_##name)(hint, size, access, flags, fd, offset), size,            \
            (access & PROT_WRITE) && (flags & (MAP_ANONYMOUS | MAP_NORESERVE)) == MAP_ANONYMOUS,   \
            CALLER);                                                                               \
    }
DEFINE_MAP(mmap)
DEFINE_MAP(mmap64)

static int hook_munmap(void *start, size_t size)
{
    addresses_forget_mapped(start, in_whole_pages(size));
    return ((int (*)(void *, size_t))real_munmap)(start, size);
}

/* Only its samples tell memory from a file, so a mapping too small to have had one stays unseen. */
static void *hook_mremap(void *start, size_t size, size_t new_size, int flags, void *new_start)
{
    bool was_sampled = addresses_forget_mapped(start, in_whole_pages(size));
    void *moved = ((void *(*)(void *, size_t, size_t, int, ...))real_mremap)(start, size, new_size,
                                                                             flags, new_start);
    if (moved == MAP_FAILED && was_sampled)
        count_mapping(start, size, true, CALLER);
    return count_mapping(moved, new_size, was_sampled, CALLER);
}

/* glibc's dlopen looks at its caller, so there the call must be a jump. */
static void *hook_dlopen(const char *path, int flags)
{
    void *(*real)(const char *, int) = (void *(*)(const char *, int))real_dlopen;
    if (flags & RTLD_DEEPBIND)
        hooks_saw_deep_binding = true;
    if (!hooks_after_load)
        return real(path, flags);
    void *library = real(path, flags);
    int saved_errno = errno;
    if (library)
        hooks_after_load();
    errno = saved_errno;
    return library;
}

/* This is how P/Invoke finds libc's functions. dlsym looks at its caller, so the last call must be
 * a jump. */
static void *hook_dlsym(void *library, const char *name)
{
    void *(*real)(void *, const char *) = (void *(*)(void *, const char *))real_dlsym;
    bool is_callers_own =
        library == RTLD_NEXT || (library == RTLD_DEFAULT && hooks_saw_deep_binding);
    const struct hook *hook = !is_callers_own && name ? hooks_find(name) : NULL;
    if (!hook || !*hook->real)
        return real(library, name);
    void *found = real(library, name);
    return found == (void *)*hook->real ? (void *)hook->hook : found;
}

#define ROW(name, role) {#name, role, (hook_function *)hook_##name, &real_##name},
#define ALLOCATES(name) ROW(name, HOOK_ALLOCATES)
#define FREES_BLOCK(name) ROW(name, HOOK_FREES)
#define OPERATOR(name) ROW(name, HOOK_OPERATOR)
#define MAPS(name) ROW(name, HOOK_MAPS)

/* clang-format off */
const struct hook hooks[] = {
    OTHER_ALLOCATORS(ALLOCATES) SIZE_FIRST(ALLOCATES) SIZE_SECOND(ALLOCATES) RESIZERS(ALLOCATES)
    FREES(FREES_BLOCK) OPERATORS(OPERATOR) MAPPERS(MAPS)
    ROW(dlsym, HOOK_LOADS) ROW(dlopen, HOOK_LOADS)
    {0},
};
/* clang-format on */

const struct hook *hooks_find(const char *name)
{
    for (const struct hook *hook = hooks; hook->name; hook++)
        if (hook->name[0] == name[0] && hook->name[1] == name[1] && strcmp(hook->name, name) == 0)
            return hook;
    return NULL;
}
