//! Which file names can stand for which module.

use std::path::Path;

use bstr::ByteSlice;

/// What is added to a module's name to name its file, or its debug file.
const SUFFIXES: [&str; 12] = [
    "",
    ".debug",
    ".dbg",
    ".sym",
    ".full",
    ".unstripped",
    ".elf",
    ".ko",
    ".ko.debug",
    ".exe",
    ".dll",
    ".sys",
];

/// Other endings that a binary or debug file may have.
const EXTENSIONS: [&str; 7] = [".so", ".dylib", ".pdb", ".bin", ".out", ".node", ".pyd"];

pub fn file_name(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

/// What all the files of one module have in common, folded as the kernel and Windows fold it.
pub fn stem(name: &[u8]) -> impl Iterator<Item = u8> {
    let name = if name.starts_with(b"vmlinux-") { b"vmlinux" } else { name };
    let stem = name.iter().take_while(|&&byte| byte != b'.');
    stem.map(|&byte| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() })
}

/// Whether a file called `file` is meant for the module that a log calls `module`.
pub fn serves(file: &[u8], module: &[u8]) -> bool {
    let is_kernel_module = file.contains_str(".ko") && stem(file).eq(module.iter().copied());
    let suffix = file.strip_prefix(module);
    // Distributions add the release to the kernel's name.
    let is_kernel = module == b"vmlinux" && file.starts_with(b"vmlinux-");
    is_kernel
        || is_kernel_module
        || suffix.is_some_and(|suffix| SUFFIXES.iter().any(|s| s.as_bytes() == suffix))
}

/// Whether a file is worth opening when all of a folder's binaries are wanted.
pub fn may_be_binary(name: &[u8]) -> bool {
    let Some(last_dot) = name.rfind_byte(b'.') else {
        return true;
    };
    let ending = &name[last_dot..];
    let is_version = ending.get(1).is_some_and(u8::is_ascii_digit);
    is_version
        || SUFFIXES.iter().chain(&EXTENSIONS).any(|e| ending.eq_ignore_ascii_case(e.as_bytes()))
}

/// Whether a module belongs to the operating system or the toolchain's runtime.
pub fn is_system(path: &[u8]) -> bool {
    const FOLDERS: [&str; 8] =
        ["/lib/", "/lib32/", "/lib64/", "/usr/lib", "/System/", "/system/", "/apex/", "/vendor/"];
    const NAMES: [&str; 26] = [
        "libc.so",
        "libc-",
        "libm.so",
        "libpthread",
        "libdl",
        "ld-",
        "linux-vdso",
        "linux-gate",
        "[vdso]",
        "libstdc++",
        "libc++",
        "libgcc_s",
        "libgfortran",
        "libasan",
        "libtsan",
        "libubsan",
        "liblsan",
        "libclang_rt",
        "libsystem_",
        "libobjc",
        "dyld",
        "ntdll",
        "kernel32",
        "kernelbase",
        "ucrtbase",
        "vcruntime",
    ];
    let name = crate::text::base_name(path).to_ascii_lowercase();
    FOLDERS.iter().any(|folder| path.starts_with_str(folder))
        || NAMES.iter().any(|known| name.starts_with_str(known))
        || path.get(1..11).is_some_and(|start| start.eq_ignore_ascii_case(br":\windows\"))
}
