void printk(const char *format, ...);

static volatile int steps;

void module_log(int code) {
    printk("code %d\n", code); // @module_log
    steps = 1;
}
