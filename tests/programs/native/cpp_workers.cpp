/* Works in a template's method on two threads, for a fixed CPU time each. */
#include <thread>

#include "tests/programs/native/burn.h"

namespace shop
{
template <typename Item> struct Basket {
    __attribute__((noinline)) static void weigh(double seconds)
    {
        burn(seconds);
        __asm__ volatile(""); /* no tail call */
    }
};
} // namespace shop

int main()
{
    std::thread other(shop::Basket<int>::weigh, 0.6);
    shop::Basket<float>::weigh(0.2);
    other.join();
}
