//! Which file names can stand for which module.

use std::path::Path;

use bstr::ByteSlice;

use crate::symbols::archive::without_compression;
use crate::util::text::{base_name, is_windows_path};

/// What is added to a module's name to name its file, or its debug file.
const SUFFIXES: [&str; 11] = [
    "",
    ".debug",
    ".dbg",
    ".dwarf",
    ".sym",
    ".gsym",
    ".full",
    ".unstripped",
    ".elf",
    ".ko",
    ".ko.debug",
];

/// Windows logs may leave these out of a module's name.
const WINDOWS_EXTENSIONS: [&str; 8] =
    [".exe", ".dll", ".pdb", ".sys", ".pyd", ".node", ".ocx", ".efi"];

/// macOS cuts a module's name to this length in a backtrace.
const CUT_NAME_LENGTH: usize = 35;

/// Other endings that a binary or debug file may have.
const EXTENSIONS: [&str; 9] =
    [".so", ".dylib", ".bundle", ".bin", ".out", ".axf", ".symbols", ".wasm", ".cubin"];

/// Most of a build folder, and hardly ever asked for.
const SOURCE_LIKE: [&str; 14] = [
    ".c", ".cc", ".cpp", ".h", ".hpp", ".inc", ".d", ".rs", ".rmeta", ".py", ".txt", ".cmake",
    ".json", ".log",
];

/// What the file is called once it is unpacked: `x.ko` for `x.ko.xz`.
pub fn file_name(path: &Path) -> &[u8] {
    without_compression(path.file_name().unwrap_or_default().as_encoded_bytes())
}

/// Whether only a walk for source-like files finds `name`, as for a program called `test.cpp`.
pub fn is_source_like(name: &[u8]) -> bool {
    SOURCE_LIKE.iter().any(|end| name.ends_with(end.as_bytes()))
}

/// The name that the file had before it was packaged, if the log's `path` shows that it was.
pub fn before_packaging(path: &[u8]) -> Option<Vec<u8>> {
    let name = base_name(path);
    // Android loads a library straight from its APK.
    if let Some((_, member)) = name.split_once_str(".apk!") {
        return Some(member.to_vec());
    }
    // auditwheel adds a hash to the libraries that it copies into a wheel: `libdep-05cdf37a.so.1`.
    let (head, tail) = name.split_at(name.find_byte(b'.')?);
    let (own, hash) = head.rsplit_once_str("-")?;
    (hash.len() == 8 && hash.iter().all(u8::is_ascii_hexdigit) && tail.contains_str(".so"))
        .then(|| [own, tail].concat())
}

pub fn is_library_name(name: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    [".so", ".dll", ".dylib", ".ko", ".node", ".pyd"].iter().any(|ending| name.contains_str(ending))
}

/// Whether it is a file that frames are answered from, and yet no binary or whole debug file.
pub fn is_part_of_build(name: &[u8]) -> bool {
    [".class", ".jar", ".war", ".dwo", ".dwp"]
        .iter()
        .any(|ending| name.ends_with(ending.as_bytes()))
}

pub fn is_symbol_file(name: &[u8]) -> bool {
    name.ends_with(b".sym") || name.ends_with(b".gsym")
}

/// What all the files of one module have in common, folded as the kernel and Windows fold it.
pub fn stem(name: &[u8]) -> impl Iterator<Item = u8> {
    let name = if name.starts_with(b"vmlinux-") { b"vmlinux" } else { name };
    let stem = name.iter().take_while(|&&byte| byte != b'.');
    stem.map(|&byte| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() })
}

/// Whether a file called `file` is meant for the module that a log has at `path`.
pub fn serves(file: &[u8], path: &[u8]) -> bool {
    let module = base_name(path);
    let is_unix_program =
        path.contains(&b'/') && !is_windows_path(path) && split_windows_extension(module).is_none();
    let is_kernel_module = file.contains_str(".ko") && stem(file).eq(module.iter().copied());
    let suffix = file.strip_prefix(module);
    // Distributions add the release to the kernel's name.
    let is_kernel = module == b"vmlinux" && file.starts_with(b"vmlinux-");
    // A debug file is called `app.debug.wasm`, and a bundler makes `app.3fa9c1.wasm` of a module.
    let is_wasm = [file, module].iter().all(|name| name.ends_with(b".wasm"));
    // Dart's traces name no file, and Flutter names one for each processor.
    let is_dart = [file, module].iter().all(|name| name.ends_with(b".symbols"));
    is_kernel
        || is_dart
        || (is_wasm && stem(file).eq(stem(module)))
        || is_kernel_module
        || suffix.is_some_and(|suffix| SUFFIXES.iter().any(|s| s.as_bytes() == suffix))
        || (suffix.is_some() && may_be_cut(module))
        || (!is_unix_program && serves_on_windows(file, module))
}

/// Whether `file` is the like of `libw.so.1.2.3.debug`, for the module `libw.so.1`.
pub fn has_fuller_version(file: &[u8], module: &[u8]) -> bool {
    let Some(rest) = file.strip_prefix(module) else { return false };
    let is_version = |text: &[u8]| text.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.');
    module.contains_str(".so")
        && rest.starts_with(b".")
        && SUFFIXES.iter().filter_map(|it| rest.strip_suffix(it.as_bytes())).any(is_version)
}

pub fn may_be_cut(module: &[u8]) -> bool {
    module.len() == CUT_NAME_LENGTH
}

/// Windows ignores case, and its debuggers write `_` for a dash, a dot and the like.
fn serves_on_windows(file: &[u8], module: &[u8]) -> bool {
    let file = file.strip_suffix(b".debug").unwrap_or(file);
    // Breakpad names a symbol file as the PDB that it was made from.
    let as_pdb = file.strip_suffix(b".sym").map(|stem| (stem, ".pdb"));
    let Some((file, extension)) = as_pdb.or(split_windows_extension(file)) else { return false };
    let (module, wanted) = split_windows_extension(module).unwrap_or((module, extension));
    let is_same = |(own, logged): (&u8, &u8)| {
        own.eq_ignore_ascii_case(logged) || (b"-.+ ".contains(own) && *logged == b'_')
    };
    (extension == wanted || extension == ".pdb")
        && file.len() == module.len()
        && file.iter().zip(module).all(is_same)
}

fn split_windows_extension(name: &[u8]) -> Option<(&[u8], &'static str)> {
    let (head, ending) = name.split_at(name.rfind_byte(b'.')?);
    let known = WINDOWS_EXTENSIONS.iter().find(|it| ending.eq_ignore_ascii_case(it.as_bytes()));
    known.map(|&extension| (head, extension))
}

/// The name that a linker gives the PDB of `binary` unless it is told otherwise.
pub fn default_pdb_name(binary: &[u8]) -> Vec<u8> {
    [binary.rsplit_once_str(".").map_or(binary, |(head, _)| head), b".pdb"].concat()
}

/// Whether a file is worth opening when all of a folder's binaries are wanted.
pub fn may_be_binary(name: &[u8]) -> bool {
    let Some(last_dot) = name.rfind_byte(b'.') else {
        return true;
    };
    let ending = &name[last_dot..];
    let is_version = ending.get(1).is_some_and(u8::is_ascii_digit);
    is_version
        || SUFFIXES
            .iter()
            .chain(&EXTENSIONS)
            .chain(&WINDOWS_EXTENSIONS)
            .any(|e| ending.eq_ignore_ascii_case(e.as_bytes()))
}
