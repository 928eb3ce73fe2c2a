/*
 * The first byte chooses a runtime. The rest is a method's debug information, and also an assembly
 * that every pointer of a module leads to.
 */
#include "lib/base/cursor.h"
#include "lib/clr/call_site.h"
#include "lib/clr/image.h"
#include "lib/clr/pdb.h"
#include "tests/fuzz/fuzz.h"

#define BASE 0x100000U
#define PAGE 4096U

/* The first page has pointers, the second is zeros, and so is the rest of the input's last. */
static bool read_input(void *context, uint64_t address, void *to, size_t size)
{
    const struct cursor *input = context;
    memset(to, 0, size);
    if (address < BASE) {
        uint64_t pointer = address == PAGE + 8 ? BASE : address == 8 ? PAGE : 0;
        memcpy(to, &pointer, MIN(size, sizeof pointer));
        return true;
    }
    uint64_t offset = address - BASE;
    if (offset < input->left)
        memcpy(to, input->at + offset, MIN(size, input->left - offset));
    return offset <= input->left + PAGE;
}

static void check_places(const struct clr_places *places)
{
    VEC_FOREACH (span, &places->spans) {
        if ((span > places->spans.items && span[-1].begin >= span->begin) ||
            span->inlined >= MAX(places->inlined.count, 1) || span->il < CLR_NO_IL)
            abort();
        clr_places_find(places, span->begin);
        for (uint32_t i = span->inlined; i != 0; i = places->inlined.items[i].caller)
            if (places->inlined.items[i].caller >= i)
                abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    uint8_t choice = cursor_u8(&input);
    struct clr_target target = {read_input, &input, false};
    struct clr clr = {&target, {.version = MIN(8 + choice % 4U, 10)}};
    clr.layout.at[CLR_ASYNC_SIGNATURE] = choice % 4 == 3 ? 0 : CLR_NO_FIELD;
    clr.layout.at[CLR_IMAGE_LOADED] = clr.layout.at[CLR_LOADED_BASE] = 8;

    struct clr_places places = {0};
    clr_places_read(&places, &clr, BASE, choice & 4);
    struct clr_il_cache cache = {.clr = &clr};
    clr_inline_tree_mend(&cache, &places);
    check_places(&places);
    for (size_t i = 0; i < MIN(places.spans.count, 4); i++)
        clr_call_site(&cache, &places, &places.spans.items[i], (struct clr_callee){"F", i % 2});
    clr_il_cache_release(&cache);
    clr_places_release(&places);

    SCOPED(buf) texts = {0};
    clr_pdb_put(&clr, 0, &texts);
    struct clr_image image;
    uint64_t start;
    if (clr_image_init(&image, &target, BASE) &&
        clr_image_method(&image, BASE + choice / 8U * 16, &start, &(uint32_t){0}))
        clr_image_debug_info(&image, start);
    return 0;
}
