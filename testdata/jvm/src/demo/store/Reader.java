package demo.store;

import demo.jni.Bridge;

/** Has an overloaded method and a nested class. */
public final class Reader {
    static int steps;
    private final boolean crash;

    public Reader(boolean crash) {
        this.crash = crash;
    }

    public void read(String name) {
        steps++;
        read(name.length()); // @read_name_calls_read_size
        steps++;
    }

    void read(int size) {
        steps += size;
        steps *= 2;
        Header.parse(crash); // @read_size_calls_parse
        steps++;
    }

    static final class Header {
        static void parse(boolean crash) {
            steps++;
            check(crash); // @parse_calls_check
            steps++;
        }

        static void check(boolean crash) {
            steps++;
            Bridge.enter(crash); // @check_calls_enter
            steps++;
        }
    }
}
