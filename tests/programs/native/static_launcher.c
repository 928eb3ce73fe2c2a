// static_launcher [CMD...]: a statically linked program that becomes CMD, or else just ends.
// link: -static
#include <unistd.h>

int main(int argc, char **argv)
{
    return argc > 1 ? execv(argv[1], argv + 1) : 0;
}
