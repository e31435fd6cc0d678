//! Microsoft's C++ names.

use msvc_demangler::DemangleFlags;

pub fn demangle(name: &str) -> Option<String> {
    msvc_demangler::demangle(name, DemangleFlags::llvm()).ok()
}
