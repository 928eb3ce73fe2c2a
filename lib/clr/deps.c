#include "lib/clr/deps.h"

#include "lib/clr/descriptor.h"

#define EXTENSION_SIZE (sizeof ".dll" - 1)

void clr_deps_add(struct map *owners, struct cursor name, enum selftrace_owner owner)
{
    struct map_entry *entry = map_add(owners, name.at, name.left, NULL);
    if (entry)
        entry->value = MAX(entry->value, owner);
}

/* A "reference" is a file that a project names, which someone else has built. */
static enum selftrace_owner owner_of(struct cursor library)
{
    struct cursor type = clr_descriptor_text(clr_descriptor_member(library, "type"));
    if (cursor_equals(type, "project"))
        return SELFTRACE_OWNER_USER;
    return cursor_equals(type, "runtimepack") ? SELFTRACE_OWNER_FRAMEWORK : SELFTRACE_OWNER_PACKAGE;
}

/* Each key is a path, such as lib/net8.0/Npgsql.dll. */
static void add_files(struct map *owners, struct cursor files, enum selftrace_owner owner)
{
    for (struct clr_json_members file = clr_json_members_of(files); clr_json_members_next(&file);) {
        struct cursor name = file.key;
        const uint8_t *slash = memrchr(name.at, '/', name.left);
        cursor_take(&name, slash ? (size_t)(slash + 1 - name.at) : 0);
        if (name.left > EXTENSION_SIZE)
            clr_deps_add(owners, cursor_split(&name, name.left - EXTENSION_SIZE), owner);
    }
}

static void add_target(struct map *owners, struct cursor target, const struct map *libraries)
{
    for (struct clr_json_members library = clr_json_members_of(target);
         clr_json_members_next(&library);) {
        const struct map_entry *known = map_find(libraries, library.key.at, library.key.left);
        for (struct clr_json_members part = clr_json_members_of(library.value);
             known && clr_json_members_next(&part);) {
            if (cursor_equals(part.key, "runtime") || cursor_equals(part.key, "runtimeTargets"))
                add_files(owners, part.value, (enum selftrace_owner)known->value);
        }
    }
}

void clr_deps_read(struct map *owners, struct cursor json)
{
    SCOPED(map) libraries = {0};
    struct clr_json_members each = clr_json_members_of(clr_descriptor_member(json, "libraries"));
    while (clr_json_members_next(&each))
        clr_deps_add(&libraries, each.key, owner_of(each.value));
    each = clr_json_members_of(clr_descriptor_member(json, "targets"));
    while (clr_json_members_next(&each))
        add_target(owners, each.value, &libraries);
}
