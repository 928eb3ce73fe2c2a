// link: st_agent
/*
 * Runs a .NET thread one instruction at a time, and checks the walker at each of them.
 * The truth is a shadow stack, built from the calls that the processor is seen to make.
 */
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/code/managed_code.h"
#include "agent/core/safe_read.h"
#include "agent/runtime/method_names.h"
#include "agent/unwind/managed_rule.h"
#include "agent/unwind/walk.h"
#include "lib/base/clock.h"
#include "lib/base/map.h"
#include "lib/base/utf16.h"
#include "lib/events/selftrace_events.h"
#include "lib/nettrace/reader.h"

#define EXPORTED __attribute__((visibility("default")))
#define TRAP_FLAG 0x100
#define MAX_DEPTH 256
#define MAX_CALL_SIZE 15
#define IS_REPLACEMENT(flags) (((flags) >> 7 & 7) == 5)

EXPORTED int stepper_load(const char *trace, const char *last_method);
EXPORTED void stepper_set(int on);
EXPORTED void stepper_report(void);

struct registers {
    uint64_t ip, sp, fp;
};

struct call {
    uint64_t slot; /* of the return address */
    uint64_t return_address;
    uint64_t fp; /* the caller's */
};

struct range {
    uint64_t start, end;
};

static VEC(struct range) native_code;
static struct stack_bounds bounds;
static struct call calls[MAX_DEPTH];
static size_t depth;
static struct registers previous;
static volatile sig_atomic_t stepping;
static struct map checked; /* by address and whether it was interrupted */
static struct buf findings;

static bool is_native(uint64_t address)
{
    VEC_FOREACH (range, &native_code)
        if (address >= range->start && address < range->end)
            return true;
    return false;
}

static uint64_t word_at(uint64_t address)
{
    return *(const uint64_t *)address;
}

static void note(const char *verdict, uint64_t address)
{
    uint64_t id = managed_identify(address, clock_now());
    struct code_name code;
    buf_printf(&findings, "%s\t%#lx:", verdict, address);
    uint8_t bytes[24];
    bool readable = safe_read(address, bytes, sizeof bytes);
    for (size_t i = 0; readable && i < sizeof bytes; i++)
        buf_printf(&findings, "%02x", bytes[i]);
    buf_put_u8(&findings, '\t');
    if (id == selftrace_stub_address(selftrace_stub_at(id)))
        buf_printf(&findings, "stub\t\t\n");
    else if (!managed_describe(id, &code))
        buf_printf(&findings, "unknown\t\t\n");
    else
        buf_printf(&findings, "%s\t%s\t%s.%s\n",
                   IS_REPLACEMENT(code.method.flags) ? "replacement"
                   : code.method.flags               ? "jit"
                                                     : "precompiled",
                   code.method.module ? code.method.module->path : "", code.method.type_name,
                   code.name);
}

static bool rule_is_right(struct registers at, uint64_t address, bool interrupted)
{
    struct frame_rule rule;
    bool lasting;
    if (managed_rule(address, interrupted, clock_now(), true, &rule, &lasting) != MANAGED_FOUND)
        return false;
    const struct call *call = &calls[depth - 1];
    uint64_t cfa = (rule.kind == RULE_SP ? at.sp : at.fp) + (uint64_t)rule.cfa_offset;
    return cfa == call->slot + 8 &&
           (rule.fp_offset ? word_at(cfa + (uint64_t)rule.fp_offset) : at.fp) == call->fp;
}

static bool walk_is_right(const ucontext_t *context)
{
    static uint64_t frames[2 * MAX_DEPTH];
    struct walk walk;
    walk_in_handler(context, bounds, frames, COUNT_OF(frames), &walk);
    struct saved_stack *saved = walk.end == WALK_DEFERRED ? saved_stack_take(walk.ticket) : NULL;
    if (saved) {
        unwind_refresh(clock_now());
        walk_finish(&walk, saved, frames, COUNT_OF(frames), clock_now(), true);
        saved_stack_free(saved);
    }
    bool right = walk.end == WALK_ROOT && walk.frame_count > depth;
    for (size_t i = 1; right && i <= depth; i++)
        right = frames[i] == calls[depth - i].return_address - 1;
    return right;
}

/* Native code is left alone: it may hold a lock of the allocator, which the checks use. */
static bool wants_check(uint64_t address, bool interrupted)
{
    bool added = false;
    if (depth > 0 && !is_native(address))
        map_add_u64(&checked, address * 2 + interrupted, &added);
    return added;
}

/* The runtime enters a replacement as if its first tier had called it, but it never returns there.
 */
static bool enters_replacement(struct registers now)
{
    struct code_name code;
    return is_native(previous.ip) && !is_native(now.ip) && depth > 0 &&
           calls[depth - 1].slot == now.sp &&
           managed_describe(managed_identify(now.ip, clock_now()), &code) &&
           IS_REPLACEMENT(code.method.flags);
}

static void follow_calls(struct registers now)
{
    uint64_t top = word_at(now.sp);
    if (now.sp == previous.sp - 8 && top - previous.ip - 1 < MAX_CALL_SIZE && top != now.ip) {
        if (wants_check(top - 1, false))
            note(rule_is_right(previous, top - 1, false) ? "right" : "wrong caller", top - 1);
        if (depth < MAX_DEPTH)
            calls[depth++] = (struct call){now.sp, top, now.fp};
    }
    while (depth > 0 && calls[depth - 1].slot < now.sp)
        depth--;
    if (enters_replacement(now))
        depth--;
}

static void on_step(int number, siginfo_t *info, void *pointer)
{
    (void)number;
    (void)info;
    ucontext_t *context = pointer;
    greg_t *saved = context->uc_mcontext.gregs;
    struct registers now = {(uint64_t)saved[REG_RIP], (uint64_t)saved[REG_RSP],
                            (uint64_t)saved[REG_RBP]};
    saved[REG_EFL] = stepping ? saved[REG_EFL] | TRAP_FLAG : saved[REG_EFL] & ~TRAP_FLAG;
    follow_calls(now);
    if (wants_check(now.ip, true))
        note(!rule_is_right(now, now.ip, true) ? "wrong rule"
             : !walk_is_right(context)         ? "wrong walk"
                                               : "right",
             now.ip);
    previous = now;
}

static int add_native_code(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    (void)context;
    for (const Elf64_Phdr *header = module->dlpi_phdr;
         header < module->dlpi_phdr + module->dlpi_phnum; header++) {
        uint64_t start = module->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD &&
            !VEC_PUSH(&native_code, (struct range){start, start + header->p_memsz}))
            return 1;
    }
    return 0;
}

struct loading {
    struct buf last_method; /* in UTF-16 */
    bool done;
};

static bool take_event(void *context, const struct nettrace_event *event, struct error *error)
{
    (void)error;
    struct loading *loading = context;
    method_names_take(event);
    loading->done |= memmem(event->payload, event->payload_size, loading->last_method.data,
                            loading->last_method.size) != NULL;
    return true;
}

/* Follows the file that the runtime is writing, until an event names `last_method`. */
static bool read_names(const char *trace, const char *last_method, struct error *error)
{
    struct loading loading = {0};
    utf16_write(&loading.last_method, last_method);
    struct nettrace_reader *reader =
        nettrace_reader_new(&(struct nettrace_callbacks){.event = take_event}, &loading);
    int fd = open(trace, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && reader) || error_set(error, "cannot read %s", trace);
    while (ok && !loading.done) {
        static uint8_t bytes[1 << 16];
        ssize_t size = read(fd, bytes, sizeof bytes);
        if (size > 0)
            ok = nettrace_reader_feed(reader, bytes, (size_t)size, error);
        else
            usleep(10000);
    }
    close(fd);
    nettrace_reader_free(reader);
    buf_release(&loading.last_method);
    return ok;
}

int stepper_load(const char *trace, const char *last_method)
{
    struct error error;
    method_names_expect();
    if (!unwind_init(&error) || !read_names(trace, last_method, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    unwind_refresh(clock_now());
    bounds.high = (uintptr_t)getenv("PATH");
    struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    return dl_iterate_phdr(add_native_code, NULL) || sigaction(SIGTRAP, &action, NULL);
}

/* Does nothing before stepper_load, so that the calling code can be rehearsed. */
void stepper_set(int on)
{
    stepping = on && bounds.high != 0;
    if (stepping)
        __asm__ volatile("int3");
}

/* A line for each check: the verdict, the address and its bytes, the kind of code, module, name. */
void stepper_report(void)
{
    fputs(buf_text(&findings), stdout);
    fflush(stdout);
}
