#include "cli/symbols/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "cli/symbols/debug_files.h"
#include "lib/base/file.h"

struct mapped_file mapped_file_open(const char *path)
{
    int fd = debug_file_open(path);
    struct stat status;
    size_t size = fd >= 0 && fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    file_close(fd);
    return (struct mapped_file){bytes == MAP_FAILED ? cursor_over(NULL, 0)
                                                    : cursor_over(bytes, size)};
}

void mapped_file_release(struct mapped_file *file)
{
    if (file->bytes.left > 0)
        munmap((void *)file->bytes.at, file->bytes.left);
}
