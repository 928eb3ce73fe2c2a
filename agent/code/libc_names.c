#include "agent/code/libc_names.h"

#include <dlfcn.h>
#include <string.h>

#include "lib/base/macros.h"

/* Where two share their code, the first is shown. */
static const char *const names[] = {
    "memcpy",       "memmove",       "mempcpy",    "memset",      "memcmp",  "__memcmpeq",
    "memchr",       "memrchr",       "strlen",     "strnlen",     "strcmp",  "strncmp",
    "strcpy",       "strncpy",       "stpcpy",     "stpncpy",     "strcat",  "strncat",
    "strchr",       "strchrnul",     "strrchr",    "strspn",      "strcspn", "strpbrk",
    "strstr",       "rawmemchr",     "wcslen",     "wcsnlen",     "wcscmp",  "wcsncmp",
    "wcscpy",       "wcschr",        "wcsrchr",    "wmemchr",     "wmemcmp", "wmemset",
    "strcasecmp_l", "strncasecmp_l", "strcasecmp", "strncasecmp",
};
static uintptr_t addresses[COUNT_OF(names)];

void libc_names_init(void)
{
    /* musl answers to this name too. Its own handle, since the host may interpose any of them. */
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    for (size_t i = 0; libc && i < COUNT_OF(names); i++)
        addresses[i] = (uintptr_t)dlsym(libc, names[i]);
    /* The host's next dlerror must not be about a name that this libc lacks. */
    dlerror();
}

const char *libc_names_find(uintptr_t address)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (addresses[i] == address)
            return names[i];
    return NULL;
}

bool libc_is_file(const char *name)
{
    static const char *const starts[] = {"libc.", "libc-2.", "ld-musl-"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}
