void entry(void);

int main(void) {
    entry(); // @host_main
    return 0;
}
