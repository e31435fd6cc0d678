class NullCall {
    static native void run();

    public static void main(String[] library) {
        System.load(library[0]);
        run();
    }
}
