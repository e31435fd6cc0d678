void price(size_t count) {
    assert(count > 1, "no price"); // @d_asserts
    throw new Exception("sold out"); // @d_throws
}

void main(string[] words) {
    price(words.length);
}
