#include <gtest/gtest.h>

#include "shop.h"

TEST(Prices, First) { EXPECT_EQ(shop::first_price(), 3); }
TEST(Prices, Again) { EXPECT_EQ(shop::first_price() + 1, 4); }
TEST(Cart, Price) { EXPECT_GT(shop::first_price(), 0); }
TEST(Cart, Total) { EXPECT_TRUE(shop::total(1)); }
TEST(Cart, Refund) { EXPECT_EQ(shop::refund(1), 1); }
TEST(Shelves, Last) { EXPECT_EQ(shop::last_shelf(4), 0); }
TEST(BankDeathTest, Overdraft) { EXPECT_DEATH(shop::withdraw(-1), "amount"); }
TEST(BankDeathTest, Overrun) {
    std::vector<int> *volatile gone = new std::vector<int>;
    delete gone;
    EXPECT_DEATH(gone->push_back(1), "");
}
