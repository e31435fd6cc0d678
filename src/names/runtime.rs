//! Tells the user's own functions from the runtime's, and from those that only report a crash.

use crate::model::source::SourceFrame;
use crate::names::normalize::normalized_name;

#[rustfmt::skip]
const RUNTIME_PREFIXES: &[&str] = &[
    "__asan", "__hwasan", "__lsan", "__msan", "__tsan", "__ubsan", "__sanitizer", "__interceptor_",
    "___interceptor_", "__interception", "__libc_", "__GI_", "_IO_", "__pthread_", "__cxa_",
    "__cxxabiv1::", "__gnu_cxx::", "_Unwind_", "__scrt_", "_gfortran", "_Fortran", "Fortran::runtime::",
    "std::", "core::", "alloc::", "__rust", "fuzzer::", "testing::internal::", "testing::Test::",
    "testing::TestInfo::", "Catch::", "doctest::", "ur_sanitizer_layer::",
];

#[rustfmt::skip]
const STARTERS: &[&str] = &[
    "_start", "(below main)", "start_thread", "clone", "clone3", "__clone", "__clone3", "asan_thread_start",
    "mainCRTStartup", "__tmainCRTStartup", "invoke_main", "BaseThreadInitThunk", "RtlUserThreadStart",
];

/// The C library, as it shows without sources when it or a sanitizer is linked statically.
const LIBC_PREFIXES: &[&str] =
    &["__", "wrap_", "pthread_", "operator new", "operator delete", "MemcmpInterceptor", "_int_"];
#[rustfmt::skip]
const LIBC: &[&str] = &[
    "malloc", "calloc", "realloc", "reallocarray", "free", "cfree", "aligned_alloc", "memalign",
    "posix_memalign", "memcpy", "memmove", "memset", "memcmp", "memchr", "bcmp", "strlen", "strnlen",
    "strcpy", "strncpy", "strcat", "strncat", "strcmp", "strncmp", "strchr", "strrchr", "strstr",
    "strdup", "strndup", "strtol", "atoi", "printf", "printf_common", "fprintf", "sprintf",
    "snprintf", "vprintf", "vfprintf", "vsprintf", "vsnprintf", "puts", "fputs", "fgets", "fread",
    "fwrite", "read", "write", "close", "qsort", "qsort_r", "bsearch", "start",
];

#[rustfmt::skip]
const RUNTIME_FOLDERS: &[&str] = &[
    "/usr/include/", "/include/c++/", "/usr/lib/gcc/", "/lib/clang/", "/rustc/", "/rustlib/src/",
    "/libsanitizer/", "compiler-rt/lib/", "/libstdc++-v3/", "/libgcc/", "/libgfortran/", "sysdeps/",
    "/glibc-2.", "vg_replace_", "\\vctools\\", "\\VC\\Tools\\MSVC\\",
];

/// glibc's debug information has paths relative to its own tree.
const GLIBC_FOLDERS: &[&str] =
    &["csu/", "nptl/", "libio/", "stdio-common/", "stdlib/", "malloc/", "assert/"];

pub const SIGNAL_FRAME: &str = "<signal handler called>";

/// Whatever ran inside one of these only handled a crash that had already happened.
#[rustfmt::skip]
const GATES: &[&str] = &[
    "abort", "raise", "gsignal", "__GI_abort", "__GI_raise", "__assert_fail", "__GI___assert_fail",
    "__assert_rtn", "_wassert", "__restore_rt", "_sigtramp", "__kernel_rt_sigreturn",
    SIGNAL_FRAME, "KiUserExceptionDispatcher", "__cxa_throw", "std::terminate",
    "rust_begin_unwind", "core::panicking::panic_fmt",
];

/// Words in the name of a function that reports a failure, in lower case and without `_`.
#[rustfmt::skip]
const REPORTER_WORDS: &[&str] = &[
    "assertfail", "assertionfail", "checkfail", "backtrace", "stacktrace", "printtrace",
    "signalhandler", "crashhandler", "fatalerror", "logmessage", "ireestatusallocate",
    "ireestatusabort", "ireestatusattach", "llvmunreachable",
];
const REPORTER_ENDINGS: &[&str] = &["assert", "panic", "abort", "fatal"];

/// Whether `symbol` is the user's own code. `in_system` is said of its module.
pub fn is_in_app(symbol: &SourceFrame, in_system: bool) -> bool {
    let path = symbol.location.as_ref().map(|location| location.file.path.as_str());
    let is_runtime_name = |function: &str| {
        let name = normalized_name(function);
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        starts(RUNTIME_PREFIXES)
            || STARTERS.contains(&name.as_str())
            || GATES.contains(&name.as_str())
            || (path.is_none() && (starts(LIBC_PREFIXES) || LIBC.contains(&name.as_str())))
    };
    !in_system
        && !path.is_some_and(is_runtime_source)
        && !symbol.function.as_deref().is_some_and(is_runtime_name)
}

pub fn is_runtime_source(path: &str) -> bool {
    let relative = path.trim_start_matches("./").trim_start_matches("../");
    RUNTIME_FOLDERS.iter().any(|folder| path.contains(folder))
        || (path.ends_with(".c") && GLIBC_FOLDERS.iter().any(|folder| relative.starts_with(folder)))
        || ["library/core/", "library/std/", "library/alloc/"].iter().any(|f| path.starts_with(f))
}

pub fn is_gate(normalized_name: &str) -> bool {
    GATES.contains(&normalized_name)
}

/// Whether the user's own function is, by its name, an assert helper or the like.
pub fn is_failure_helper(normalized_name: &str) -> bool {
    let name = normalized_name.to_ascii_lowercase();
    let last = name.rsplit("::").next().unwrap_or_default();
    let joined = name.replace('_', "");
    // A test is named after what it tests.
    !last.starts_with("test")
        && (REPORTER_WORDS.iter().any(|word| joined.contains(word))
            || REPORTER_ENDINGS.iter().any(|ending| last.ends_with(ending))
            || last.starts_with("assert_")
            || last == "die")
}
