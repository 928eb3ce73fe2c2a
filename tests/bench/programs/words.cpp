// Counts and sorts words. It waits for a number of seconds on stdin, works for that long, and
// prints its rounds per second.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <string>
#include <vector>

static std::size_t count_and_sort()
{
    std::map<std::string, int> counts;
    for (int i = 0; i < 2000; i++)
        counts["a word that is too long for a small string " + std::to_string(i * i % 701)]++;
    std::vector<std::pair<std::string, int>> sorted(counts.begin(), counts.end());
    std::sort(sorted.begin(), sorted.end(),
              [](const auto &left, const auto &right) { return left.second > right.second; });
    return sorted.size();
}

int main()
{
    using clock = std::chrono::steady_clock;
    for (double seconds = 0; std::cin >> seconds;) {
        auto start = clock::now();
        double rounds = 0;
        double elapsed = 0;
        while (elapsed < seconds && count_and_sort() > 0) {
            rounds++;
            elapsed = std::chrono::duration<double>(clock::now() - start).count();
        }
        std::cout << "figure " << rounds / elapsed << std::endl;
    }
}
