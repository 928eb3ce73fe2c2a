/* The commands of `dump analyze`, and what they share. They print as dotnet-dump does. */
#pragma once

#include <inttypes.h>

#include "cli/base/options.h"
#include "cli/dump/places.h"
#include "cli/dump/roots.h"

/* That tool has addresses in either case, by the command. */
#define UPPER "%016" PRIX64
#define LOWER "%016" PRIx64
#define DUMP_SYNTAX(flags, operands)                                                               \
    {                                                                                              \
        .options = (flags), .option_count = COUNT_OF(flags), .max_operands = (operands)            \
    }

struct dump_session {
    struct dump_process process;
    struct dump_heap heap;
    bool has_heap;
    size_t thread; /* the current one, among the target's */
};

struct dump_command {
    const char *names[3];
    const char *usage; /* its operands */
    const char *summary;
    struct syntax syntax;
    bool needs_heap;
    bool (*run)(struct dump_session *session, const struct arguments *arguments,
                struct error *error);
};

/* clang-format off */
#define DUMP_COMMANDS(X) \
    X(clrthreads) X(threads) X(clrstack) X(printexception) X(syncblk) X(threadpool) \
    X(dumpasync) X(dumpheap) X(dumpobj) X(dumparray) X(dumpmt) X(dumpmodule) \
    X(gcroot) X(objsize) X(gcheapstat) X(eeheap) X(finalizequeue) X(gchandles) \
    X(help) X(exit)
/* clang-format on */
#define DUMP_DECLARE(name) extern const struct dump_command dump_command_##name;
DUMP_COMMANDS(DUMP_DECLARE)
/* Ends with NULL. */
extern const struct dump_command *const dump_commands[];

enum dump_outcome {
    DUMP_DONE,
    DUMP_FAILED,
    DUMP_MISUSED,
    DUMP_EXIT,
};

/* Runs one line, and says what went wrong. */
enum dump_outcome dump_session_run(struct dump_session *session, const char *line);
/* Opens the heap on first need. */
bool dump_session_heap(struct dump_session *session, struct error *error);

/* One line on stdout, in which nothing can steer a terminal. */
void dump_print(const char *format, ...) PRINTF_LIKE(1, 2);
/* In hex. Where `text` is NULL, the error asks for one. */
bool dump_parse_address(const char *text, uint64_t *address, struct error *error);
/* The first operand, which must be an object's address. */
bool dump_parse_object(struct dump_session *session, const struct arguments *arguments,
                       uint64_t *object, struct error *error);
/* These two append names as the DAC has them, or "<unknown>". */
void dump_name_put(struct dump_process *process, enum dac_slot slot, uint64_t subject,
                   struct buf *out);
void dump_module_path_put(struct dump_process *process, uint64_t module, struct buf *out);
/* Appends the method at an instruction, and its line unless `line_at` is 0. */
void dump_method_put(struct dump_process *process, uint64_t code, uint64_t line_at,
                     struct buf *out);

/* Appends a number, or an address, of that enum clr_element. */
void dump_value_put(struct dump_process *process, uint32_t kind, uint64_t address, struct buf *out);

struct grouped {
    char text[32];
};

/* "1,234,567" */
struct grouped grouped(uint64_t number);

static inline const char *dump_operand(const struct arguments *arguments, size_t index)
{
    return index < arguments->operands.count ? arguments->operands.items[index] : NULL;
}

static inline bool dump_flag(const struct arguments *arguments, size_t index)
{
    return arguments->options[index].number != 0;
}
