/*
 * Preloaded, it makes any file a stand-in for user_events_data on which everything has a listener.
 * The file gets a line for each record: the event's name, and the record in hexadecimal.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define DIAG_IOCSREG 0xc0082a00UL
#define FIRST_INDEX 0x7000U

struct registration {
    uint32_t size;
    uint8_t bit;
    uint8_t word_size;
    uint16_t flags;
    _Atomic uint32_t *word;
    const char *description;
    uint32_t index;
} __attribute__((packed));

int ioctl(int fd, unsigned long request, void *argument);

static char names[64][128];
static atomic_uint name_count;

__attribute__((visibility("default"))) int ioctl(int fd, unsigned long request, void *argument)
{
    if (request != DIAG_IOCSREG)
        return (int)syscall(SYS_ioctl, fd, request, argument);
    struct registration *event = argument;
    unsigned index = name_count++;
    snprintf(names[index], sizeof *names, "%.*s", (int)strcspn(event->description, " "),
             event->description);
    event->index = FIRST_INDEX + index;
    *event->word |= 1U << event->bit;
    return fcntl(fd, F_SETFL, O_APPEND);
}

__attribute__((visibility("default"))) ssize_t writev(int fd, const struct iovec *pieces, int count)
{
    uint32_t index = 0;
    if (count > 1 && pieces[0].iov_len == sizeof index)
        memcpy(&index, pieces[0].iov_base, sizeof index);
    if (index - FIRST_INDEX >= name_count)
        return syscall(SYS_writev, fd, pieces, count);
    char *line;
    size_t size, taken = sizeof index;
    FILE *text = open_memstream(&line, &size);
    fprintf(text, "%s ", names[index - FIRST_INDEX]);
    for (int i = 1; i < count; taken += pieces[i++].iov_len)
        for (size_t at = 0; at < pieces[i].iov_len; at++)
            fprintf(text, "%02x", ((const uint8_t *)pieces[i].iov_base)[at]);
    fputc('\n', text);
    fclose(text);
    ssize_t written = write(fd, line, size);
    free(line);
    return written < 0 ? written : (ssize_t)taken;
}
