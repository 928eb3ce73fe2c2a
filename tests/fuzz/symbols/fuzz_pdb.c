/* Any bytes as a portable PDB, as an assembly that embeds one, and as a bundle of either. */
#include "cli/symbols/pdb.h"
#include "cli/symbols/pdb_containers.h"
#include "tests/fuzz/fuzz.h"

#define METHODS 16
#define FIRST_TOKEN 0x06000000

static void read_pdb(struct cursor bytes)
{
    struct pdb pdb;
    if (!pdb_open(&pdb, bytes))
        return;
    for (uint32_t token = FIRST_TOKEN; token <= FIRST_TOKEN + METHODS; token++) {
        SCOPED(buf) path = {0}, room = {0};
        source_unpack(pdb_embedded_source(&pdb, token - FIRST_TOKEN), &room);
        pdb_put_document(&pdb, pdb_line_at(&pdb, token, UINT32_MAX).document, &path);
        pdb_put_document(&pdb, pdb_await_line(&pdb, token, 1).document, &path);
    }
}

static void read_either(struct cursor bytes)
{
    SCOPED(buf) pdb = {0};
    read_pdb(assembly_unpack_pdb(bytes, &pdb) ? cursor_over(pdb.data, pdb.size) : bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor bytes = cursor_over(data, size);
    SCOPED(buf) room = {0};
    read_either(bytes);
    struct cursor host = bytes;
    cursor_u64(&host); /* the header's offset follows this */
    read_either(bundle_find_file(bytes, cursor_u64(&host), "a.dll", &room));
    return 0;
}
