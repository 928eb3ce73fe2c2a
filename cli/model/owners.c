#include "cli/model/owners.h"

#include <fnmatch.h>

#include "lib/base/program_name.h"
#include "lib/events/selftrace_fields.h"

/* Whether one of the patterns, between commas, matches. An assembly's may end in .dll. */
static bool matches(const char *patterns, const char *module)
{
    SCOPED(buf) copy = {0};
    buf_put(&copy, patterns, strlen(patterns) + 1);
    char *rest = (char *)copy.data;
    for (char *pattern; (pattern = strsep(&rest, ","));) {
        pattern += strspn(pattern, " ");
        if (program_assembly_length(pattern) > 0)
            pattern[program_assembly_length(pattern)] = '\0';
        if (fnmatch(pattern, module, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

void owners_classify(struct model *model, size_t function)
{
    struct function *facts = &model->function_facts.items[function];
    const char *module = model_function_module(model, function);
    /* A single-file program has its assembly's name, so its key has the NUL too. */
    const struct map_entry *told =
        map_find(&model->owners, module, strlen(module) + (facts->origin != ORIGIN_MANAGED));
    function_classify(facts, told ? (enum selftrace_owner)told->value : SELFTRACE_OWNER_UNKNOWN,
                      module, model_function_short_name(model, function));
    if (!model->my_code || (facts->origin != ORIGIN_MANAGED && facts->origin != ORIGIN_NATIVE))
        return;
    if (!facts->plumbing && matches(model->my_code, module))
        facts->kind = CODE_USER;
    else if (facts->kind == CODE_USER)
        facts->kind = CODE_PACKAGE;
}

void owners_take_event(struct model *model, const struct nettrace_event *event)
{
    struct assembly_fields assembly = decode_assembly(event);
    if (!assembly.whole || assembly.Owner > SELFTRACE_OWNER_USER)
        return;
    SCOPED(buf) room = {0};
    const char *name = event_text_in(&room, assembly.Name);
    struct map_entry *told = map_add(&model->owners, name, strlen(name), NULL);
    if (assembly.Owner <= told->value)
        return;
    told->value = assembly.Owner;
    const struct map_entry *module = map_find(&model->modules, name, strlen(name));
    for (size_t i = 0; module && i < model->function_facts.count; i++) {
        if (model->function_facts.items[i].module == map_index(&model->modules, module))
            owners_classify(model, i);
    }
}

void owners_take_process(struct model *model, const struct process *process,
                         const struct symbols *symbols)
{
    bool has_own_runtime = symbols->methods.all.count > 0;
    VEC_FOREACH (mapping, &symbols->mappings.all) {
        const char *path = map_key(&symbols->names, &symbols->names.entries.items[mapping->name]);
        has_own_runtime &= !strstr(path, "libcoreclr.so");
    }
    const char *program = process_name(process);
    if (has_own_runtime)
        map_add(&model->owners, program, strlen(program) + 1, NULL)->value =
            SELFTRACE_OWNER_FRAMEWORK;
}

void owners_check(struct model *model)
{
    SCOPED(buf) copy = {0};
    if (model->my_code)
        buf_put(&copy, model->my_code, strlen(model->my_code) + 1);
    char *rest = (char *)copy.data;
    for (const char *pattern; (pattern = strsep(&rest, ","));) {
        size_t i = 0;
        while (i < model->modules.count && !matches(pattern, model_module_name(model, i)))
            i++;
        if (i == model->modules.count)
            warnings_add(&model->warnings,
                         "--my-code \"%s\" matches no module in the stacks; topN --by module "
                         "--inclusive lists them",
                         pattern);
    }
}
