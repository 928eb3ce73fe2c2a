#include "loader/program.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "lib/base/macros.h"

/* An apphost is under 100 KB. Searching all of a large program would slow its start. */
enum {
    APPHOST_SEARCH_LIMIT = 256 * 1024
};

static bool is_dotnet_command(const struct program *program)
{
    return strcmp(basename(program->path), "dotnet") == 0;
}

/* `dotnet [exec] [--option value]... App.dll` runs an application; a verb runs the SDK. */
static void find_assembly(struct program *program, int argc, char **argv)
{
    int at = argc > 1 && strcmp(argv[1], "exec") == 0 ? 2 : 1;
    while (at < argc && argv[at][0] == '-')
        at += 2;
    const char *name = at < argc ? basename(argv[at]) : "";
    const char *extension = strrchr(name, '.');
    if (!extension || (strcasecmp(extension, ".dll") != 0 && strcasecmp(extension, ".exe") != 0)) {
        program->dotnet_sdk = true;
        return;
    }
    snprintf(program->assembly, sizeof program->assembly, "%.*s", (int)(extension - name), name);
    size_t root = (size_t)(basename(program->path) - program->path);
    program->dotnet_sdk =
        strncmp(argv[at], program->path, root) == 0 && strncmp(argv[at] + root, "sdk/", 4) == 0;
}

/* The compiler and its server are apphosts in ROOT/sdk/VERSION/Roslyn. */
static bool is_sdk_apphost(const char *path)
{
    return fnmatch("*/sdk/[0-9]*/Roslyn/*", path, 0) == 0;
}

void program_init(struct program *program, int argc, char **argv)
{
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    program->started_as = started_as ? started_as : "";
    ssize_t length = readlink("/proc/self/exe", program->path, sizeof program->path - 1);
    if (length > 0)
        program->path[length] = 0;
    else
        snprintf(program->path, sizeof program->path, "%s", program->started_as);

    program->assembly[0] = 0;
    program->dotnet_sdk = is_sdk_apphost(program->path);
    if (is_dotnet_command(program))
        find_assembly(program, argc, argv);
}

const char *program_name(const struct program *program)
{
    return program->assembly[0] ? program->assembly : basename(program->path);
}

static bool is_system_program(const struct program *program)
{
    static const char *const folders[] = {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strncmp(program->path, folders[i], strlen(folders[i])) == 0)
            return !is_dotnet_command(program);
    return false;
}

static bool glob_selects(const struct program *program, const char *glob)
{
    if (strcasecmp(glob, "auto") == 0)
        return !is_system_program(program);
    char file[sizeof program->assembly + sizeof ".dll"];
    snprintf(file, sizeof file, "%s.dll", program->assembly);
    return fnmatch(glob, basename(program->path), 0) == 0 ||
           fnmatch(glob, basename(program->started_as), 0) == 0 ||
           (program->assembly[0] &&
            (fnmatch(glob, program->assembly, 0) == 0 || fnmatch(glob, file, 0) == 0));
}

bool program_selected(const struct program *program, const char *processes)
{
    for (const char *at = processes; *(at += strspn(at, ", \t"));) {
        size_t length = strcspn(at, ",");
        while (at[length - 1] == ' ' || at[length - 1] == '\t')
            length--;
        char glob[NAME_MAX + 1];
        snprintf(glob, sizeof glob, "%.*s", (int)MIN(length, sizeof glob), at);
        if (glob_selects(program, glob))
            return true;
        at += length;
    }
    return false;
}

/* Looks at the first object alone, which is the executable. */
static int find_hostfxr_name(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    static const char name[] = "libhostfxr.so";
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            segment->p_filesz <= APPHOST_SEARCH_LIMIT &&
            memmem((void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz, name,
                   sizeof name))
            *(bool *)found = true;
    }
    return 1;
}

bool program_is_dotnet(const struct program *program)
{
    /* Exported by a single-file host, a NativeAOT program, and the library for custom hosts. */
    static const char *const marks[] = {"DotNetRuntimeInfo", "DotNetRuntimeDebugHeader",
                                        "get_hostfxr_path"};
    bool found = is_dotnet_command(program);
    if (!found)
        dl_iterate_phdr(find_hostfxr_name, &found);
    for (size_t i = 0; i < COUNT_OF(marks) && !found; i++)
        found = dlsym(RTLD_DEFAULT, marks[i]) != NULL;
    dlerror();
    return found;
}

static bool has_dynamic_name(const struct link_map *object, const char *part)
{
    uintptr_t names = 0;
    size_t size = 0;
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            names = entry->d_un.d_ptr;
        else if (entry->d_tag == DT_STRSZ)
            size = entry->d_un.d_val;
    }
    /* libc relocates the entry only where the section is writable. */
    if (names < object->l_addr)
        names += object->l_addr;
    return names && memmem((void *)names, size, part, strlen(part)) != NULL;
}

bool program_runs_on_libc(void)
{
    const struct link_map *executable = _r_debug.r_map;
    return has_dynamic_name(executable, "__libc_start_main") ||
           has_dynamic_name(executable, "pthread_");
}

/* Every allocator that is made for threads imports something of pthreads. */
bool program_has_lockless_malloc(void)
{
    void *address = dlsym(RTLD_DEFAULT, "malloc");
    Dl_info info;
    const struct link_map *object = NULL;
    const ElfW(Sym) *symbol = NULL;
    /* An executable that only takes malloc's address has a stub under an undefined symbol. */
    return dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) && !object->l_prev &&
           !has_dynamic_name(object, "pthread_") &&
           dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           symbol->st_shndx != SHN_UNDEF;
}
