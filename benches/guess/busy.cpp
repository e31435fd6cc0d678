// Keeps many functions busy for a few seconds. EDITED adds code to the first of them.
#include <map>
#include <regex>
#include <string>

volatile unsigned long steps;

#ifdef EDITED
__attribute__((noinline)) static void note() { steps = steps * 3 + 1; }
#else
static void note() {}
#endif

__attribute__((noinline)) std::string word(int seed) {
    note();
    return "item" + std::to_string(seed * 7919 % 1000) + "@shop" + std::to_string(seed % 13) + ".example";
}

int main() {
    std::map<std::string, int> counts;
    for (int round = 0; round < 12000; round++) {
        std::regex address("([a-z]+)([0-9]+)@(shop|store)[0-9]*\\.(\\w+)");
        std::smatch parts;
        std::string text = word(round);
        if (std::regex_search(text, parts, address))
            counts[std::regex_replace(text, address, "$2/$1")]++;
    }
    return counts.empty();
}
