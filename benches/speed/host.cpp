// Starts a JVM whose logging hook reads freed memory, so that ASan's report runs through libjvm.
#include <jni.h>

#include <cstdarg>
#include <cstdio>

static int *volatile freed;

static jint log_hook(FILE *, const char *, va_list) { return *freed; }

int main() {
    freed = new int(1);
    delete freed;
    JavaVMOption options[] = {
        {const_cast<char *>("vfprintf"), reinterpret_cast<void *>(log_hook)},
        {const_cast<char *>("-XX:+PrintFlagsFinal"), nullptr},
    };
    JavaVMInitArgs arguments = {JNI_VERSION_10, 2, options, JNI_FALSE};
    JavaVM *machine;
    void *environment;
    return JNI_CreateJavaVM(&machine, &environment, &arguments);
}
