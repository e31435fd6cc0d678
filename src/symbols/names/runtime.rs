//! The one classifier that tells in-app frames from those of the system and of runtimes.
//!
//! Every list here is matched against a whole name or path, where `*` stands for any text. So
//! `libdl` is not `libdlib`, and `std::*` is not `stdx::load`.

use bstr::ByteSlice;

use super::normalize::normalized_name;
use crate::model::source::SourceFrame;
use crate::util::text::{base_name, matches_glob};

/// Libraries by their name without extension and version, in lower case.
#[rustfmt::skip]
const SYSTEM_LIBRARIES: &[&str] = &[
    "libc", "libm", "libpthread", "libdl", "linux-vdso", "linux-vdso32", "linux-vdso64", "linux-gate",
    "[vdso]", "libstdc++", "libc++", "libc++abi", "libc++_shared", "libgcc_s", "libgcc_s_seh",
    "libgcc_s_dw2", "libgcc_s_sjlj", "libgfortran", "libasan", "libtsan", "libubsan", "liblsan",
    "libclang_rt", "clang_rt", "libobjc", "dyld", "dyld_sim", "libdyld", "libdispatch", "msvcrt",
    "msvcp_win", "ntoskrnl", "ntdll", "kernel32", "kernelbase", "ucrtbase", "ucrtbased",
];

/// Libraries whose names vary, by their whole file name in lower case.
#[rustfmt::skip]
const SYSTEM_FILES: &[&str] = &[
    "ld-linux*.so*", "ld-2.*.so", "ld-musl-*.so*", "ld-android.so", "ld-elf.so*", "libgfortran-*.so*",
    "libsystem_*", "com.apple.*", "msvcp1*", "vcruntime1*",
];

#[rustfmt::skip]
const SYSTEM_FOLDERS: &[&str] = &[
    "/lib/*", "/lib32/*", "/lib64/*", "/usr/lib/*", "/usr/lib32/*", "/usr/lib64/*", "/usr/libx32/*",
    "/usr/libexec/*", "/System/*", "/system/*", "/apex/*", "/vendor/*",
];

const JDK_CLASSES: &[&str] = &["java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*"];

const DOT_NET: &[&str] = &["System.*", "Microsoft.*"];

/// Functions of sanitizers, language runtimes and test frameworks.
#[rustfmt::skip]
const RUNTIME_FUNCTIONS: &[&str] = &[
    "__asan*", "__hwasan*", "__lsan*", "__msan*", "__tsan*", "__ubsan*", "__sanitizer*",
    "__interceptor_*", "___interceptor_*", "__interception*", "__libc_*", "__GI_*", "_IO_*",
    "__pthread_*", "__cxa_*", "__cxxabiv1::*", "__gnu_cxx::*", "_Unwind_*", "__scrt_*", "_gfortran*",
    "_Fortran*", "Fortran::runtime::*", "std::*", "__rust*", "fuzzer::*", "testing::internal::*",
    "testing::Test::*", "testing::TestInfo::*", "Catch::*", "doctest::*", "ur_sanitizer_layer::*",
    "testing::TestSuite::*", "testing::UnitTest::*", "RUN_ALL_TESTS", "boost::unit_test::*", "sycl::*",
    "cl::sycl::*", "__spirv_*", "pybind11::*", "backward::*", "c10::Error::*", "c10::detail::torch*Fail",
    "_Py_Dump*", "_Py_FatalError*", "faulthandler_*", "rb_bug*", "rb_vm_bugreport", "ucs_handle_error",
    "dump_stack", "dump_stack_lvl", "__dump_stack", "kasan_report*", "print_address_description*",
];

/// Runtimes that come with a compiler or a framework, wherever that is installed. By file name.
#[rustfmt::skip]
const RUNTIME_LIBRARIES: &[&str] = &[
    "libsycl.so*", "libur_*.so*", "libze_*.so*", "libOpenCL.so*", "libintelocl.so*", "libimf.so*",
    "libgomp.so*", "libomp.so*", "libiomp5.so*", "libflang_rt*", "libmpi.so*", "libmpi_*.so*",
    "libmpich*.so*", "libopen-pal.so*", "libopen-rte.so*", "libucs.so*", "libucp.so*", "libuct.so*",
    "libgtest*.so*", "libgmock*.so*", "libpython3*.so*", "libruby*.so*", "libnode.so*",
];

/// How the kernel finds and reports a fault. Programs have functions of some of these names too.
#[rustfmt::skip]
const KERNEL_REPORTERS: &[&str] = &[
    "panic", "vpanic", "show_stack", "__warn", "warn_slowpath*", "report_bug", "print_report", "kasan_*",
    "__kasan_*", "kfence_*", "kcsan_*", "kmsan_*", "nmi_cpu_backtrace", "nmi_trigger_cpumask_backtrace",
    "sched_show_task", "watchdog_timer_fn", "rcu_dump_cpu_stacks", "rcu_sched_clock_irq",
    "print_cpu_stall", "update_process_times", "tick_sched_*", "tick_nohz_handler", "hrtimer_interrupt",
    "__hrtimer_run_queues", "*sysvec_apic_timer_interrupt", "context_switch", "__schedule*", "schedule",
    "schedule_timeout", "schedule_preempt_disabled", "__might_*", "print_*_bug", "check_noncircular",
    "check_prev*_add", "validate_chain", "mark_lock", "__lock_acquire", "lock_acquire", "lock_release",
    "lockdep_*", "__mutex_lock*", "mutex_lock*", "_raw_spin_*", "spin_bug", "spin_dump",
];

/// The modules of Rust's `core` and `alloc`. C++ programs have namespaces of those two names too.
#[rustfmt::skip]
const RUST_MODULES: &[&str] = &[
    "alloc", "any", "array", "ascii", "bool", "borrow", "boxed", "cell", "char", "clone", "cmp",
    "collections", "convert", "core_arch", "default", "error", "f32", "f64", "ffi", "fmt", "future",
    "hash", "hint", "intrinsics", "io", "iter", "marker", "mem", "net", "num", "ops", "option", "panic",
    "panicking", "pin", "ptr", "range", "raw_vec", "rc", "result", "slice", "str", "string", "sync",
    "task", "time", "tuple", "ub_checks", "unicode", "vec",
];

/// What starts a program or a thread.
#[rustfmt::skip]
const STARTERS: &[&str] = &[
    "_start", "(below main)", "start_thread", "clone", "clone3", "__clone", "__clone3", "asan_thread_start",
    "mainCRTStartup", "__tmainCRTStartup", "invoke_main", "BaseThreadInitThunk", "RtlUserThreadStart",
];

/// The C library, as it shows without sources when it or a sanitizer is linked statically.
#[rustfmt::skip]
const LIBC: &[&str] = &[
    "malloc", "calloc", "realloc", "reallocarray", "free", "cfree", "aligned_alloc", "memalign",
    "posix_memalign", "memcpy", "memmove", "memset", "memcmp", "memchr", "bcmp", "strlen", "strnlen",
    "strcpy", "strncpy", "strcat", "strncat", "strcmp", "strncmp", "strchr", "strrchr", "strstr",
    "strdup", "strndup", "strtol", "atoi", "printf", "printf_common", "fprintf", "sprintf",
    "snprintf", "vprintf", "vfprintf", "vsprintf", "vsnprintf", "puts", "fputs", "fgets", "fread",
    "fwrite", "read", "write", "close", "qsort", "qsort_r", "bsearch", "start",
    "__*", "pthread_*", "operator new*", "operator delete*", "MemcmpInterceptorCommon", "_int_malloc",
    "_int_free*", "_int_realloc", "_int_memalign",
];

/// Source paths of compilers and their libraries. A relative one is matched with a `/` before it.
#[rustfmt::skip]
const RUNTIME_SOURCES: &[&str] = &[
    "*/usr/include/*", "*/include/c++/*", "*/usr/lib/gcc/*", "*/lib/clang/*", "*/rustc/*",
    "*/rustlib/src/*", "*/libsanitizer/*", "*/compiler-rt/lib/*", "*/libstdc++-v3/*", "*/libgcc/*",
    "*/libgfortran/*", "*/sysdeps/*", "*/glibc-2.*", "*/vg_replace_*", r"*\vctools\*",
    r"*\VC\Tools\MSVC\*", "*/include/sycl/*", "*/include/CL/*", "*/unified-runtime/source/*",
    "*/include/pybind11/*", "*/include/gtest/*", "*/include/gmock/*", "*/googletest/src/*",
    "*/googlemock/src/*", "*/include/catch2/*", "*/src/catch2/*", "*/catch.hpp", "*/catch_amalgamated.*",
    "*/doctest.h", "*/boost/test/*", "*/backward.hpp", "/<frozen *", "*/_pytest/*.py", "*/pytest/*.py",
    "*/pluggy/*.py", "*/xdist/*.py", "*/execnet/*.py", "/./*.jl", "*/share/julia/*.jl", "*/julia-*/src/*.c",
    "*/julia-*/src/*.h", "*/bin/pytest", "/<string>",
];

/// Python's own library. The packages that are installed there may be the user's.
const PYTHON_LIBRARY: &[&str] = &["*/lib/python3*.py", r"*\Lib\*.py"];

/// The debug information of glibc and of Rust has paths relative to their own trees.
#[rustfmt::skip]
const RELATIVE_RUNTIME_SOURCES: &[&str] = &[
    "csu/*.c", "nptl/*.c", "libio/*.c", "stdio-common/*.c", "stdlib/*.c", "malloc/*.c", "assert/*.c",
    "library/core/*.rs", "library/std/*.rs", "library/alloc/*.rs",
];

pub const SIGNAL_FRAME: &str = "<signal handler called>";

/// What each system calls the code that a signal handler returns to.
#[rustfmt::skip]
const TRAMPOLINES: &[&str] = &[
    "__restore_rt", "__restore", "__default_rt_sa_restorer", "__default_sa_restorer", "_sigtramp",
    "__kernel_rt_sigreturn", "__kernel_sigreturn", "__vdso_rt_sigreturn", "__kernel_sigtramp*",
    "__kernel_start_sigtramp_rt64", SIGNAL_FRAME,
];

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
const HELPER_WORDS: &[&str] = &[
    "assertfail", "assertionfail", "checkfail", "backtrace", "stacktrace", "printtrace",
    "signalhandler", "crashhandler", "fatalerror", "logmessage", "ireestatusallocate",
    "ireestatusabort", "ireestatusattach", "llvmunreachable",
];
const HELPER_ENDINGS: &[&str] = &["assert", "panic", "abort", "fatal"];

/// Which list says that a module is the system's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemBy {
    Name,
    Folder,
}

fn is_listed(list: &[&str], text: impl AsRef<[u8]>) -> bool {
    list.iter().any(|glob| matches_glob(glob, text.as_ref()))
}

/// Whether the module at `path` belongs to the operating system or a compiler's runtime.
pub fn system_library(path: &[u8]) -> Option<SystemBy> {
    let file = base_name(path).to_ascii_lowercase();
    let name = file.split_once_str(".").map_or(&file[..], |(name, _)| name);
    let is_version = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
    let versioned = name.rsplit_once_str("-").filter(|(_, version)| is_version(version));
    let is_in_windows = path.get(1..11).is_some_and(|it| it.eq_ignore_ascii_case(br":\windows\"));
    if is_listed(SYSTEM_LIBRARIES, versioned.map_or(name, |(name, _)| name))
        || is_listed(SYSTEM_FILES, &file)
    {
        return Some(SystemBy::Name);
    }
    (is_in_windows || is_listed(SYSTEM_FOLDERS, path)).then_some(SystemBy::Folder)
}

/// Whether the file called `module` is a runtime's, although it is not the system's.
pub fn is_runtime_library(module: &str) -> bool {
    is_listed(RUNTIME_LIBRARIES, module)
}

pub fn is_kernel_reporter(function: &str) -> bool {
    is_listed(KERNEL_REPORTERS, function)
}

/// `class` has dots, as in `java.lang.Thread`.
pub fn is_jdk_class(class: &str) -> bool {
    is_listed(JDK_CLASSES, class)
}

/// Whether `symbol` is the user's own code. `in_system` is said of its module.
pub fn is_in_app(symbol: &SourceFrame, in_system: bool) -> bool {
    let is_runtime = |function| is_runtime_function(&normalized_name(function), symbol.file());
    !in_system
        && !symbol.file().is_some_and(is_runtime_source)
        && !symbol.compared_name().is_some_and(is_runtime)
}

fn is_runtime_function(name: &str, file: Option<&str>) -> bool {
    // Darwin's sanitizers put `wrap_` before the functions that they intercept.
    let is_libc = || is_listed(LIBC, name.strip_prefix("wrap_").unwrap_or(name));
    [RUNTIME_FUNCTIONS, STARTERS, GATES].iter().any(|list| is_listed(list, name))
        || is_in_rust_core(name, file)
        || (file.is_none() && (is_libc() || is_listed(DOT_NET, name)))
}

/// A source file tells the language. Without one, only the module's name can.
fn is_in_rust_core(name: &str, file: Option<&str>) -> bool {
    match (name.split("::").take(3).collect::<Vec<_>>().as_slice(), file) {
        (["core" | "alloc", _, ..], Some(file)) => file.ends_with(".rs"),
        (["core" | "alloc", module, _], None) => RUST_MODULES.contains(module),
        _ => false,
    }
}

pub fn is_runtime_source(path: &str) -> bool {
    let relative = path.trim_start_matches("./").trim_start_matches("../");
    is_listed(RUNTIME_SOURCES, format!("/{path}"))
        || is_listed(RELATIVE_RUNTIME_SOURCES, relative)
        || (is_listed(PYTHON_LIBRARY, path) && !path.contains("-packages"))
}

pub fn is_trampoline_name(name: &[u8]) -> bool {
    is_listed(TRAMPOLINES, name)
}

/// Whether a module's name is that of the code that the kernel maps into every process.
pub fn is_vdso(name: &[u8]) -> bool {
    is_listed(&["linux-vdso*", "linux-gate.so*", "[vdso]"], name)
}

pub fn is_gate(name: &str) -> bool {
    GATES.contains(&name)
}

/// Whether an in-app function is, by its normalized name, an assert helper or the like.
pub fn is_failure_helper(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let last = name.rsplit("::").next().unwrap_or_default();
    let joined = name.replace('_', "");
    // A test is named after what it tests.
    !last.starts_with("test")
        && (HELPER_WORDS.iter().any(|word| joined.contains(word))
            || HELPER_ENDINGS.iter().any(|ending| last.ends_with(ending))
            || last.starts_with("assert_")
            || last == "die")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::source::Location;

    #[test]
    fn a_library_is_the_systems_only_by_its_whole_name_or_folder() {
        let by_name = [
            "libdl.so.2",
            "libc-2.31.so",
            "/opt/gcc/libstdc++.so.6.0.30",
            "libc++.1.dylib",
            "libgcc_s_seh-1.dll",
            "KERNEL32",
            "ld-linux-x86-64.so.2",
            "libclang_rt.asan-x86_64.so",
            "VCRUNTIME140D.dll",
        ];
        let by_folder = ["/usr/lib64/libz.so.1", r"C:\WINDOWS\System32\user32.dll"];
        let theirs = [
            "libdlib.so",
            "libc-client.so.2007",
            "ld-test",
            "ld.lld",
            "dyldinfo",
            "libasan_helper.so",
            "kernel32_shim.dll",
            "libdispatcher.so",
            "/usr/library/app",
            "/library/app",
        ];
        for (paths, expected) in [
            (&by_name[..], Some(SystemBy::Name)),
            (&by_folder, Some(SystemBy::Folder)),
            (&theirs, None),
        ] {
            for path in paths {
                assert_eq!(system_library(path.as_bytes()), expected, "{path}");
            }
        }
    }

    #[test]
    fn a_function_is_a_runtimes_only_by_its_whole_name_or_folder() {
        for (function, file, expected) in [
            ("core::Parser::parse(char const*)", None, true),
            ("core::fmt::format(int)", Some("/src/core/fmt.cpp"), true),
            ("core::panicking::panic_bounds_check", None, false),
            ("alloc::vec::Vec<u8>::push", Some("mod.rs"), false),
            ("stdx::load()", None, true),
            ("std::vector<int>::at(unsigned long)", None, false),
            ("wrap_text", None, true),
            ("wrap_malloc", None, false),
            ("_int_to_text", None, true),
            ("load", Some("/src/mysysdeps/io.c"), true),
            ("load", Some("../sysdeps/unix/io.c"), false),
            ("load", Some("library/core/io.cpp"), true),
        ] {
            let location = file.map(|file| Location::new(file, 1, 0));
            let symbol =
                SourceFrame { function: Some(function.into()), location, ..SourceFrame::default() };
            assert_eq!(is_in_app(&symbol, false), expected, "{function} {file:?}");
        }
    }
}
