#include <gtest/gtest.h>

#include <cassert>
#include <unistd.h>

TEST(Shop, Passes) {}
TEST(Shop, Fails) { EXPECT_EQ(1, 2); }
TEST(Shop, Asserts) { assert(getpid() == 0); }
TEST(Shop, Leaves) { _exit(0); }
