// Built with g++ -O1, it keeps no frame pointers, so ASan's quick unwinder ends its stacks in junk.
#include <memory>
#include <vector>

__attribute__((noinline)) int oldest(const int *ages) {
    return *ages; // @junk_read
}

__attribute__((noinline)) std::vector<int> *census(int people) {
    auto *ages = new std::vector<int>;
    for (int age = 0; age < people; age++)
        ages->push_back(age);
    return ages;
}

int main(int count, char **) {
    std::unique_ptr<std::vector<int>> ages(census(count + 2));
    const int *first = ages->data();
    ages.reset();
    return oldest(first); // @junk_main
}
