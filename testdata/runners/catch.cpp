#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>

TEST_CASE("adds up") { REQUIRE(1 + 1 == 2); }

TEST_CASE("reads a price") {
    SECTION("the first") {
        int *volatile price = nullptr;
        REQUIRE(*price == 1);
    }
}
