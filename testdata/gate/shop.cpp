#include "shop.h"

#include <cassert>
#include <vector>

#ifdef PLANTED
constexpr int wrong = 1;
#else
constexpr int wrong = 0;
#endif
#ifdef ONE_MORE
constexpr int newly_wrong = 1;
#else
constexpr int newly_wrong = 0;
#endif

namespace shop {

int first_price() {
    std::vector<int> prices{3};
    const int *first = &prices[0];
    prices.resize(1 + 99 * wrong);
    return *first; // @use_after_free
}

int total(int count) {
    int largest = 0x7ffffffe + wrong * count;
    int once = largest + 1;   // @first_overflow
    int twice = largest + count; // @second_overflow
    return once == twice;
}

int last_shelf(int count) {
    std::vector<int> shelves(count);
    return shelves.data()[count - 1 + newly_wrong]; // @newly_planted
}

int refund(int amount) {
    assert(amount > wrong); // @assertion
    return amount;
}

int withdraw(int amount) {
    assert(amount >= 0); // @expected_death
    return amount;
}

} // namespace shop
