# A project as a team would have it. CXXFLAGS plants its bugs: -DPLANTED, and then -DONE_MORE.
cmake_minimum_required(VERSION 3.20)
project(shop CXX)
enable_testing()
find_package(GTest REQUIRED)
find_package(MPI REQUIRED)
include(GoogleTest)

add_library(shop STATIC shop.cpp)
target_compile_options(shop PUBLIC -g -fsanitize=address,undefined)
target_link_options(shop PUBLIC -fsanitize=address,undefined)
add_executable(shop_test shop_test.cpp)
target_link_libraries(shop_test shop GTest::gtest_main)
gtest_discover_tests(shop_test)

add_executable(halo halo.cpp)
target_compile_options(halo PRIVATE -g)
target_link_libraries(halo MPI::MPI_CXX)
add_test(NAME halo COMMAND ${MPIEXEC_EXECUTABLE} --oversubscribe -n 2 $<TARGET_FILE:halo>)
