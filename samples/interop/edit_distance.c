/* The native half of the Interop sample. */
#include <stddef.h>
#include <string.h>

enum {
    MAX_LENGTH = 255
};

/* Levenshtein's distance, or -1 if `to` is longer than MAX_LENGTH. */
__attribute__((visibility("default"))) int edit_distance(const char *from, const char *to);

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

int edit_distance(const char *from, const char *to)
{
    size_t length = strlen(to);
    if (length > MAX_LENGTH)
        return -1;
    int row[MAX_LENGTH + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = (int)i;
    for (; *from; from++) {
        int diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            int replaced = diagonal + (*from != to[i - 1]);
            diagonal = row[i];
            row[i] = smaller(replaced, smaller(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}
