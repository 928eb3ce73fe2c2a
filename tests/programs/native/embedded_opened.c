#include "embedded.h"

int main(int argc, char **argv)
{
    return obey_all(argc, argv);
}
