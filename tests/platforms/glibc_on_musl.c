/*
 * Debian builds its libraries for glibc alone. This has the few functions of glibc's that they call
 * and musl lacks, so that they can stand in for Alpine's. The loader and the agent do not need it.
 */
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

char __libc_single_threaded;
unsigned __cpu_model[4];

int __cpu_indicator_init(void)
{
    return 0;
}

#define FORMATTING(call)                                                                           \
    va_list list;                                                                                  \
    va_start(list, format);                                                                        \
    int result = call;                                                                             \
    va_end(list);                                                                                  \
    return result

int __printf_chk(int flag, const char *format, ...)
{
    FORMATTING(vprintf(format, list));
}

int __fprintf_chk(FILE *file, int flag, const char *format, ...)
{
    FORMATTING(vfprintf(file, format, list));
}

int __sprintf_chk(char *to, int flag, size_t room, const char *format, ...)
{
    FORMATTING(vsprintf(to, format, list));
}

int __snprintf_chk(char *to, size_t size, int flag, size_t room, const char *format, ...)
{
    FORMATTING(vsnprintf(to, size, format, list));
}

int __vsnprintf_chk(char *to, size_t size, int flag, size_t room, const char *format, va_list list)
{
    return vsnprintf(to, size, format, list);
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
    return memcpy(to, from, size);
}

char *__strncpy_chk(char *to, const char *from, size_t size, size_t room)
{
    return strncpy(to, from, size);
}

int __asprintf_chk(char **to, int flag, const char *format, ...)
{
    FORMATTING(vasprintf(to, format, list));
}

char *__stpcpy_chk(char *to, const char *from, size_t room)
{
    return stpcpy(to, from);
}

char *__strcpy_chk(char *to, const char *from, size_t room)
{
    return strcpy(to, from);
}

char *__strcat_chk(char *to, const char *from, size_t room)
{
    return strcat(to, from);
}

ssize_t __read_chk(int fd, void *to, size_t size, size_t room)
{
    return read(fd, to, size);
}

/* libdw calls these only for the command lines of elfutils' own tools. */
void error(void)
{
    abort();
}
void argp_error(void) __attribute__((alias("error")));
void argp_failure(void) __attribute__((alias("error")));

void __longjmp_chk(jmp_buf place, int value)
{
    longjmp(place, value);
}

size_t __strftime_l(char *to, size_t size, const char *format, const struct tm *time,
                    locale_t locale)
{
    return strftime_l(to, size, format, time, locale);
}

void *rawmemchr(const void *from, int byte)
{
    return memchr(from, byte, PTRDIFF_MAX);
}

uint32_t arc4random(void)
{
    uint32_t value = 0;
    getrandom(&value, sizeof value, 0);
    return value;
}

struct destructor {
    void (*run)(void *);
    void *object;
    struct destructor *next;
};

static pthread_key_t destructors;

static void run_destructors(void *first)
{
    for (struct destructor *next, *at = first; at; at = next) {
        next = at->next;
        at->run(at->object);
        free(at);
    }
}

__attribute__((constructor)) static void make_key(void)
{
    pthread_key_create(&destructors, run_destructors);
}

int __cxa_thread_atexit_impl(void (*run)(void *), void *object, void *module)
{
    struct destructor *added = malloc(sizeof *added);
    if (!added)
        return -1;
    *added = (struct destructor){run, object, pthread_getspecific(destructors)};
    return pthread_setspecific(destructors, added);
}

/* libgcc_s finds call frame information with this. */
struct found_object {
    uint64_t flags;
    void *start, *end, *link_map;
    uintptr_t frame_index;
};

static int find_object(struct dl_phdr_info *object, size_t size, void *context)
{
    struct found_object *found = context;
    int holds = 0;
    for (const Elf64_Phdr *at = object->dlpi_phdr; at < object->dlpi_phdr + object->dlpi_phnum;
         at++) {
        uintptr_t start = object->dlpi_addr + at->p_vaddr;
        holds |= at->p_type == PT_LOAD && (uintptr_t)found->start - start < at->p_memsz;
        if (at->p_type == PT_GNU_EH_FRAME)
            found->frame_index = start;
    }
    if (!holds)
        found->frame_index = 0;
    return holds;
}

int _dl_find_object(void *address, struct found_object *found)
{
    *found = (struct found_object){.start = address};
    return dl_iterate_phdr(find_object, found) ? 0 : -1;
}
