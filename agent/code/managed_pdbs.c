#include "agent/code/managed_pdbs.h"

#include "agent/code/own_runtime.h"
#include "lib/base/map.h"
#include "lib/clr/pdb.h"

/* Above every address, and apart from the other ids that modules are given. */
#define KEPT_IDS (UINT64_C(1) << 60)
#define MAX_KEPT 1024

static struct {
    struct map kept; /* by the texts and the module's path */
    uint64_t forgotten;
    struct buf texts;
} pdbs;

uint64_t managed_pdbs_keep(const struct clr *clr, const struct clr_method *method)
{
    buf_clear(&pdbs.texts);
    if (method->token == 0 || !clr_pdb_put(clr, method->module, &pdbs.texts))
        return 0;
    buf_put(&pdbs.texts, method->path.data, method->path.size);
    if (pdbs.kept.count >= MAX_KEPT) {
        pdbs.forgotten += pdbs.kept.count;
        map_clear(&pdbs.kept);
    }
    const struct map_entry *entry =
        pdbs.texts.failed ? NULL : map_add(&pdbs.kept, pdbs.texts.data, pdbs.texts.size, NULL);
    return entry ? KEPT_IDS + pdbs.forgotten + map_index(&pdbs.kept, entry) : 0;
}

const char *managed_pdbs_find(uint64_t module_id)
{
    uint64_t index = module_id - KEPT_IDS - pdbs.forgotten;
    if (module_id >= KEPT_IDS)
        return index < pdbs.kept.count ? map_key(&pdbs.kept, &pdbs.kept.entries.items[index])
                                       : NULL;
    const struct clr *clr = own_runtime_failure() ? NULL : own_runtime(0);
    buf_clear(&pdbs.texts);
    own_look_begin();
    bool has_one = clr && clr_pdb_put(clr, module_id, &pdbs.texts);
    own_look_end();
    return has_one ? buf_text(&pdbs.texts) : NULL;
}
