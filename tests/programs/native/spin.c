// spin [SECONDS [STATUS]]: prints "ready", uses that much CPU time in burn(), and prints "done".
#include <stdio.h>
#include <stdlib.h>

#include "tests/programs/native/burn.h"

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    burn(argc > 1 ? strtod(argv[1], NULL) : 0.3);
    puts("done");
    return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
