#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>

TEST_CASE("passes") { CHECK(true); }
TEST_CASE("fails") { CHECK(1 == 2); }
TEST_CASE("faults") { *static_cast<volatile int *>(nullptr) = 1; }
