using System;
using System.Runtime.InteropServices;

class Shop {
    static int Deep(int depth) {
        return Deep(depth + 1) + 1;
    }

    static void Main(string[] words) {
        if (words[0] == "throw") throw new InvalidOperationException("sold out"); // @dotnet_throws
        if (words[0] == "fault") Marshal.Copy(new IntPtr(1L << 40), new byte[4096], 0, 4096);
        if (words[0] == "fail") Environment.FailFast("no price");
        Deep(0);
    }
}
