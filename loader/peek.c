#include "loader/peek.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLANK " \t\r"
#define KEY "processes"

static bool copy_plain(const char *text, char *value, size_t size)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789*?._-, \t";
    text += strspn(text, BLANK);
    size_t length = strspn(text, plain);
    const char *rest = text + length;
    bool comment = length > 0 && *rest == ';' && strchr(BLANK, rest[-1]);
    if (strspn(text, "," BLANK) >= length || length >= size ||
        (!comment && rest[strspn(rest, BLANK)] != 0))
        return false;
    snprintf(value, size, "%.*s", (int)length, text);
    return true;
}

bool peek_processes_in_text(char *text, size_t length, char *value, size_t size)
{
    if (strlen(text) != length)
        return false;
    snprintf(value, size, "auto");
    bool in_trace = false;
    bool seen = false;
    bool may_continue = false;
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *start = line + strspn(line, BLANK);
        if (start[strcspn(start, "\r")] == '\r' && start[strcspn(start, "\r") + 1] != 0)
            return false;
        if (*start == 0 || *start == ';' || *start == '#')
            continue;
        if (may_continue && start != line)
            return false;
        may_continue = false;
        if (*start == '[')
            in_trace = strncmp(line, "[trace]", strlen("[trace]")) == 0;
        if (!strcasestr(start, KEY))
            continue;
        if (seen || !in_trace || strncmp(line, KEY, strlen(KEY)) != 0)
            return false;
        const char *equals = line + strlen(KEY) + strspn(line + strlen(KEY), BLANK);
        if (*equals != '=' || !copy_plain(equals + 1, value, size))
            return false;
        seen = may_continue = true;
    }
    return true;
}

bool peek_processes(const char *default_settings, char *value, size_t size)
{
    const char *variable = getenv("SELFTRACE_PROCESSES");
    if (variable)
        return copy_plain(variable, value, size);

    char text[16 * 1024];
    ssize_t length = 0;
    const char *named = getenv("SELFTRACE_CONFIG");
    const char *path = named && *named ? named : default_settings;
    struct stat status;
    /* Without a file the default holds: every shell need not report that one is missing. */
    if (stat(path, &status) == 0) {
        int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
        if (fd < 0)
            return false;
        length = read(fd, text, sizeof text - 1);
        close(fd);
        if (length != status.st_size)
            return false;
    }
    text[length] = 0;
    return peek_processes_in_text(text, (size_t)length, value, size);
}
