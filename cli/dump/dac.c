#include "cli/dump/dac.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/utf16.h"

#define FAILED ((int32_t)0x80004005)
#define NO_INTERFACE ((int32_t)0x80004002)
#define QUERY_INTERFACE 0
#define ALL_FRAME_KINDS 0x0f
#define REQUEST_FRAME_RECORD 0xf0000000U
#define MAX_FRAMES 1000000
#define MAX_NAME 8192

struct guid {
    uint32_t a;
    uint16_t b, c;
    uint8_t d[8];
};

static const struct guid data_target_id = {0x3e11ccee, 0xd08b, 0x43e5,
                                           "\xaf\x01\x32\x71\x7a\x64\xda\x03"};
static const struct guid process_id = {0x5c552ab6, 0xfc09, 0x4cb3,
                                       "\x8e\x36\x22\xfa\x03\xc7\x98\xb7"};
static const struct guid sos_ids[] = {
    {0x436f00f2, 0xb42a, 0x4b9f, "\x87\x0c\xe7\x3d\xb6\x6a\xe9\x30"},
    {0x11206399, 0x4b66, 0x4edb, "\x98\xea\x85\x65\x4e\x59\xad\x45"},
    {0xc12f35a9, 0xe55c, 0x4520, "\xa8\x94\xb3\xdc\x51\x65\xdf\xce"},
    {0x1b93bacc, 0x8ca4, 0x432d, "\x94\x3a\x3e\x6e\x7e\xc0\xb0\xa3"},
    {0x9aa22aca, 0x6dc6, 0x4a0c, "\xb4\xe0\x70\xd2\x41\x6b\x98\x37"},
    {0x7ed81261, 0x52a9, 0x4a23, "\xa3\x58\xc3\x31\x3d\xea\x30\xa8"},
};

/* Windows' CONTEXT, in which the DAC has registers. Places are in words. */
static const struct machine {
    uint32_t id, size, flags_offset, flags, stack, code;
} machines[] = {{0x8664, 0x4d0, 0x30, 0x100003, 19, 31}, {0xaa64, 0x390, 0, 0x400003, 32, 33}};
#define MAX_CONTEXT_WORDS (0x4d0 / 8)
#define X86_64_FIRST_REGISTER 15
/* Where ptrace has rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8 to r15, and rip. */
static const uint8_t x86_64_order[] = {10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0, 16};

static const struct machine *machine_of(const struct dac *dac)
{
    return &machines[dac->target->memory.is_arm64];
}

static int32_t query_interface(struct dac *dac, const struct guid *id, void **out)
{
    *out = memcmp(id, &data_target_id, sizeof *id) == 0 ? dac : NULL;
    return *out ? 0 : NO_INTERFACE;
}

static int32_t count_reference(void)
{
    return 1;
}

static int32_t refuse(void)
{
    return FAILED;
}

static int32_t get_machine(struct dac *dac, uint32_t *id)
{
    *id = machine_of(dac)->id;
    return 0;
}

static int32_t get_pointer_size(struct dac *dac, uint32_t *size)
{
    (void)dac;
    *size = sizeof(uint64_t);
    return 0;
}

static int32_t get_image_base(struct dac *dac, const void *name, uint64_t *base)
{
    (void)name;
    *base = dac->target->runtime;
    return 0;
}

static int32_t read_memory(struct dac *dac, uint64_t address, void *to, uint32_t size,
                           uint32_t *done)
{
    const struct clr_target *memory = &dac->target->memory;
    *done = memory->read(memory->context, address, to, size) ? size : 0;
    if (*done == sizeof dac->changed_number) {
        dac->last_number = address;
        if (address == dac->changed_address)
            memcpy(to, &dac->changed_number, size);
    }
    return *done == size ? 0 : FAILED;
}

static int32_t get_context(struct dac *dac, uint32_t os_id, uint32_t flags, uint32_t size, void *to)
{
    (void)flags;
    const struct machine *machine = machine_of(dac);
    VEC_FOREACH (thread, &dac->target->threads) {
        if (thread->id != os_id)
            continue;
        uint64_t words[MAX_CONTEXT_WORDS] = {0};
        if (dac->target->memory.is_arm64)
            memcpy(words + 1, thread->registers, machine->code * sizeof *words);
        else
            for (size_t i = 0; i < COUNT_OF(x86_64_order); i++)
                words[X86_64_FIRST_REGISTER + i] = thread->registers[x86_64_order[i]];
        words[machine->flags_offset / sizeof *words] = machine->flags;
        memcpy(to, words, MIN(size, machine->size));
        return 0;
    }
    return FAILED;
}

typedef void (*method_fn)(void);
static const method_fn data_target_methods[] = {
    (method_fn)query_interface, (method_fn)count_reference,  (method_fn)count_reference,
    (method_fn)get_machine,     (method_fn)get_pointer_size, (method_fn)get_image_base,
    (method_fn)read_memory,     (method_fn)refuse,           (method_fn)refuse,
    (method_fn)refuse,          (method_fn)refuse,           (method_fn)get_context,
    (method_fn)refuse,          (method_fn)refuse,
};

/* All of their arguments are passed as whole words, so one signature serves. */
typedef int32_t (*call_fn)(void *, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

static int32_t call_in_time(call_fn function, void *first, const uint64_t rest[6])
{
    alarm(DAC_DEADLINE_SECONDS);
    int32_t result = function(first, rest[0], rest[1], rest[2], rest[3], rest[4], rest[5]);
    alarm(0);
    return result;
}

int32_t dac_call(void *object, enum dac_slot slot, const uint64_t arguments[6])
{
    return object ? call_in_time((*(call_fn **)object)[slot], object, arguments) : NO_INTERFACE;
}

static const struct dump_target *faulting_target;

/*
 * For a thread that is throwing, the DAC of .NET 10 takes the addresses of its saved registers for
 * its own. So a page of the target that it faults on is put there, unless something else is.
 */
static void serve_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    const struct clr_target *memory = &faulting_target->memory;
    size_t size = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *page = (uint8_t *)info->si_addr - (uintptr_t)info->si_addr % size;
    if (info->si_code != SEGV_MAPERR || !page ||
        mmap(page, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != page ||
        !memory->read(memory->context, (uintptr_t)page, page, size)) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

bool dac_open(struct dac *dac, const struct dump_target *target, const char *path,
              struct error *error)
{
    *dac = (struct dac){.methods = data_target_methods, .target = target};
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return error_set(error, "%s; analyze the dump in the image that the program ran in",
                         dlerror());
    call_fn start, create;
    *(void **)&start = dlsym(library, "DllMain");
    *(void **)&create = dlsym(library, "CLRDataCreateInstance");
    if (!start || !create)
        return error_set(error, "%s is not a runtime's libmscordaccore.so", path);
    call_in_time(start, library, (uint64_t[6]){1});
    faulting_target = target;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = serve_fault, .sa_flags = SA_SIGINFO},
              NULL);
    int32_t result = call_in_time(create, (void *)&process_id,
                                  (uint64_t[6]){DAC_OUT(dac), DAC_OUT(&dac->process)});
    void **interfaces[] = {&dac->sos,   &dac->sos6,  &dac->sos8,
                           &dac->sos12, &dac->sos14, &dac->sos15};
    for (size_t i = 0; i < COUNT_OF(interfaces) && result == 0; i++)
        (void)DAC_CALL(dac->process, QUERY_INTERFACE, DAC_OUT(&sos_ids[i]), DAC_OUT(interfaces[i]));
    return dac->sos || error_set(error,
                                 "%s cannot read it (0x%08x): it is damaged, or was taken before "
                                 "the runtime had started; take another",
                                 path, (unsigned)result);
}

char *dac_name(struct dac *dac, enum dac_slot slot, uint64_t subject)
{
    uint16_t units[MAX_NAME];
    uint32_t needed = 0;
    units[0] = 0;
    if (dac_call(dac->sos, slot,
                 (uint64_t[6]){subject, MAX_NAME, DAC_OUT(units), DAC_OUT(&needed)}) < 0 ||
        units[0] == 0)
        return NULL;
    struct buf name = {0};
    struct cursor text = cursor_over(units, sizeof units);
    utf16_decode(&name, units, utf16_length(&text));
    return buf_take_text(&name);
}

bool dac_walk_stack(struct dac *dac, uint32_t os_id, bool with_variables, dac_frames *frames)
{
    const struct machine *machine = machine_of(dac);
    void *task = NULL, *walk = NULL;
    (void)DAC_CALL(dac->process, DAC_TASK_BY_OS_ID, os_id, DAC_OUT(&task));
    int32_t result = dac_call(task, DAC_TASK_WALK, (uint64_t[6]){ALL_FRAME_KINDS, DAC_OUT(&walk)});
    while (result == 0 && frames->count < MAX_FRAMES) {
        _Alignas(16) uint64_t words[MAX_CONTEXT_WORDS];
        uint32_t size;
        if (DAC_CALL(walk, DAC_WALK_CONTEXT, machine->flags, machine->size, DAC_OUT(&size),
                     DAC_OUT(words))) {
            struct dac_frame frame = {words[machine->stack], words[machine->code], 0, NULL};
            (void)DAC_CALL(walk, DAC_WALK_REQUEST, REQUEST_FRAME_RECORD, 0, 0, sizeof frame.record,
                           DAC_OUT(&frame.record));
            if (with_variables && !frame.record)
                (void)DAC_CALL(walk, DAC_WALK_FRAME, DAC_OUT(&frame.variables));
            VEC_PUSH(frames, frame);
        }
        result = dac_call(walk, DAC_WALK_NEXT, (uint64_t[6]){0});
    }
    (void)DAC_CALL(walk, DAC_RELEASE, 0);
    (void)DAC_CALL(task, DAC_RELEASE, 0);
    return result > 0;
}
