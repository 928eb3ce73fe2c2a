/* A child that no preload reaches, so it shows what the kernel really passed on. */
// link: -static
#include "tests/hosts/host.h"

int main(int argc, char **argv)
{
    burn(A_FEW_SAMPLES);
    print_state(argc > 1 ? argv[1] : "static");
    return 0;
}
