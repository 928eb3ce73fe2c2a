/* Runs a fuzz target over each file of a folder, where there is no libFuzzer. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/file.h"
#include "tests/fuzz/fuzz.h"

static bool replay(const char *folder, const char *name)
{
    struct buf path = {0};
    struct buf input = {0};
    struct error error;
    buf_printf(&path, "%s/%s", folder, name);
    bool read = file_read(buf_text(&path), 1 << 24, &input, &error);
    /* A copy of the exact size lets the sanitizer see a read past its end. */
    uint8_t *exact = read ? malloc(MAX(input.size, 1)) : NULL;
    if (exact)
        LLVMFuzzerTestOneInput(memcpy(exact, input.data, input.size), input.size);
    else if (!read)
        fprintf(stderr, "%s\n", error.message);
    free(exact);
    buf_release(&path);
    buf_release(&input);
    return read;
}

int main(int argc, char **argv)
{
    DIR *folder = argc == 2 ? opendir(argv[1]) : NULL;
    if (!folder) {
        fprintf(stderr, "usage: %s CORPUS_FOLDER\n", argv[0]);
        return 2;
    }
    unsigned replayed = 0;
    bool ok = true;
    for (struct dirent *entry; ok && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        ok = replay(argv[1], entry->d_name);
        replayed++;
    }
    closedir(folder);
    printf("%u inputs\n", replayed);
    return ok && replayed > 0 ? 0 : 1;
}
