#include "cli/model/lines.h"

/* Two versions of a file are two files: the checksum follows the path in the key. */
void model_set_line(struct model *model, struct location *location, struct source_line line)
{
    if (!line.file || line.line == 0)
        return;
    SCOPED(buf) key = {0};
    buf_printf(&key, "%s%c%s", line.file, '\0', line.checksum);
    location->file =
        (uint32_t)map_index(&model->files, map_add(&model->files, key.data, key.size, NULL)) + 1;
    location->line = line.line;
}

const char *model_file_checksum(const struct model *model, uint32_t file)
{
    const char *path = model_file_name(model, file);
    return path + MIN(strlen(path) + 1, model->files.entries.items[file - 1].key_size);
}
