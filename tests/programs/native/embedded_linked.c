// link: selftrace-loader
#include "embedded.h"

int main(int argc, char **argv)
{
    return selftrace_label(NULL, NULL) || obey_all(argc, argv);
}
