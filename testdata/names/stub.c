// Calls that go through the procedure linkage table, when this is built as a library.
int first(void), second(void), taken(void);

int (*volatile address)(void);

int call(void) {
    address = taken;
    return first() + second() + taken();
}
