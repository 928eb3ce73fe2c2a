/* Throws, catches and allocates on two threads, which keeps libgcc and the loader's lock busy. */
// flags: -O2 -fomit-frame-pointer
#include <map>
#include <stdexcept>
#include <string>
#include <thread>

#include "tests/programs/native/burn.h"

__attribute__((noinline)) static void refuse(std::map<std::string, int> &seen, int number)
{
    std::string key = "a key too long to be kept in place " + std::to_string(number % 100);
    if (++seen[key] > 0)
        throw std::runtime_error(key);
}

__attribute__((noinline)) static void keep_trying()
{
    std::map<std::string, int> seen;
    for (int number = 0; number % 100 != 0 || thread_cpu_seconds() < 0.7; number++) {
        try {
            refuse(seen, number);
        } catch (const std::runtime_error &) {
            seen["caught"]++;
        }
    }
}

int main()
{
    std::thread other(keep_trying);
    keep_trying();
    other.join();
}
