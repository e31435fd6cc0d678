package demo.app;

import demo.store.Reader;

/** Calls down to native code, which faults or, given an argument, prints the stack. */
public final class Main {
    static int steps;

    static void run(boolean crash) {
        steps++;
        new Reader(crash).read("header"); // @run_calls_read
        steps++;
    }

    public static void main(String[] args) {
        System.loadLibrary("demo");
        run(args.length == 0); // @main_calls_run
        steps++;
    }
}
