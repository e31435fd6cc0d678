//! Linker names as their language spells them.

mod bounded;
mod clones;
mod fortran;
mod grammar;
mod itanium;
mod msvc;
mod outline;

use std::fmt::Write;

use self::bounded::Bounded;
pub use self::clones::{is_split_part, without_clone_marks};
pub use self::itanium::{Spelling, UNKNOWN_PARAMETERS};

/// Whether `name` claims to be mangled as C++ or Rust is.
pub fn looks_mangled(name: &str) -> bool {
    ["_Z", "__Z", "_R", "?"].iter().any(|p| name.starts_with(p))
}

/// `None` if the name is not mangled or cannot be demangled.
pub fn demangle(name: &str) -> Option<String> {
    spelling(name).map(|spelling| spelling.name)
}

/// As `demangle`, and says whether anything had to be left out.
pub fn spelling(name: &str) -> Option<Spelling> {
    if name.starts_with('?') {
        msvc::demangle(name).map(Spelling::whole)
    } else if looks_mangled(name) {
        // On x86 Windows, `@4` after a name gives the size of the arguments that it pops.
        let sized = name.rsplit_once('@').filter(|(_, size)| size.parse::<u16>().is_ok());
        let name = sized.map_or(name, |(name, _)| name);
        rust(name).map(Spelling::whole).or_else(|| itanium::demangle(name))
    } else {
        fortran::demangle(name).map(Spelling::whole)
    }
}

fn rust(name: &str) -> Option<String> {
    // Rust's first mangling is valid Itanium too; only the closing hash tells them apart.
    let has_hash = matches!(
        name.as_bytes().last_chunk::<20>(),
        Some([b'1', b'7', b'h', hash @ .., b'E']) if hash.iter().all(u8::is_ascii_hexdigit)
    );
    if !has_hash && !name.starts_with("_R") {
        return None;
    }
    let mut out = Bounded::default();
    write!(out, "{:#}", rustc_demangle::try_demangle(name).ok()?).ok()?;
    let gave_up = ["{recursion limit reached}", "{invalid syntax}"];
    (!gave_up.iter().any(|mark| out.0.contains(mark))).then_some(out.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_c_names_are_not_types() {
        for name in ["f", "i", "main", "_Z", "_Run"] {
            assert_eq!(demangle(name), None);
        }
    }

    /// What is left agrees with llvm-cxxfilt.
    #[test]
    fn what_is_not_sure_is_left_out() {
        for (mangled, spelled) in [
            ("_Z3allIJiEEvDpRKT_", "void all<int>(int const&)"),
            ("_Z3allIJidEEvDpRKT_", "all<int, double>(...)"),
            ("_ZN1n3BoxC1IcEElT_", "n::Box::Box<…>(...)"),
            ("_ZN1n5visitERNS_5GraphEPKNS0_4NodeE", "n::visit(...)"),
            ("_Z5typedITk5SmalliEvT_", "typed<…>(...)"),
            ("_ZW4shop3payi", "pay(...)"),
            ("_ZZ3runvENKUlTyT_E_clIiEEDaS_", "run(...)::{lambda(...)#1}::operator()<…>(...)"),
            ("_ZThn8_N1n3BoxltITk5SmalliEEbT_", "non-virtual thunk to n::Box::operator< <…>(...)"),
        ] {
            assert_eq!(demangle(mangled).as_deref(), Some(spelled));
        }
    }

    #[test]
    fn deep_names_do_not_overflow_the_stack() {
        for part in
            ["I1a", "Z", "P", "F", "J", "XL_Z1a", "Dp", "DTsr", "IXng", "IXtl1a", "IXrqXcv", "NUl"]
        {
            let name = format!("_Z1fI{}", part.repeat(100_000));
            let small = std::thread::Builder::new().stack_size(2 << 20);
            assert_eq!(small.spawn(move || demangle(&name)).unwrap().join().unwrap(), None);
        }
    }
}
