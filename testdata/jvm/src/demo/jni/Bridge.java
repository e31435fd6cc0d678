package demo.jni;

/** The way into libdemo.so. */
public final class Bridge {
    private Bridge() {}

    public static native void enter(boolean crash);
}
