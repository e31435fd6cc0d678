//! Linker names as their language spells them.

mod fortran;
mod msvc;

use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use crate::util::limits;

/// Words that compilers append, after a dot, to a copy or a part of a function.
const CLONE_MARKS: [&str; 9] = [
    "cold",
    "part",
    "isra",
    "constprop",
    "lto_priv",
    "localalias",
    "llvm",
    "__uniq",
    "specialized",
];

/// `name` without marks such as `.cold` or `.isra.0`.
pub fn without_clone_marks(name: &str) -> &str {
    name.match_indices('.')
        .map(|(dot, _)| dot)
        .find(|&dot| {
            let word = name[dot + 1..].split('.').next();
            dot > 0 && word.is_some_and(|word| CLONE_MARKS.contains(&word))
        })
        .map_or(name, |dot| &name[..dot])
}

/// Whether `name` claims to be mangled as C++ or Rust is.
pub fn looks_mangled(name: &str) -> bool {
    ["_Z", "__Z", "_R", "?"].iter().any(|p| name.starts_with(p))
}

/// `None` if the name is not mangled or cannot be demangled.
pub fn demangle(name: &str) -> Option<String> {
    if name.starts_with('?') {
        msvc::demangle(name)
    } else if looks_mangled(name) {
        // On x86 Windows, `@4` after a name gives the size of the arguments that it pops.
        let sized = name.rsplit_once('@').filter(|(_, size)| size.parse::<u16>().is_ok());
        let name = sized.map_or(name, |(name, _)| name);
        rust(name).or_else(|| itanium(name))
    } else {
        fortran::demangle(name)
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

/// Demangles by the C++ rules alone, whatever language the name came from.
pub fn itanium(name: &str) -> Option<String> {
    if !name.starts_with("_Z") && !name.starts_with("__Z") {
        return None;
    }
    let parsing = ParseOptions::default().recursion_limit(limits::NAME_NESTING);
    let printing = DemangleOptions::default().recursion_limit(limits::NAME_NESTING);
    let symbol = Symbol::new_with_options(name.as_bytes(), &parsing).ok()?;
    let mut out = Bounded(String::with_capacity(2 * name.len()));
    symbol.structured_demangle(&mut out, &printing).ok()?;
    Some(without_empty_packs(out.0))
}

/// `cpp_demangle` leaves a comma, and any `&&`, where a closing parameter pack is empty.
fn without_empty_packs(name: String) -> String {
    let endings = [(", >", ">"), (", )", ")"), (", &&)", ")"), (", &&>", ">"), (", &)", ")")];
    endings.iter().fold(name, |name, (leftover, end)| match name.contains(leftover) {
        true => name.replace(leftover, end),
        false => name,
    })
}

/// Back references let a short name expand without end.
#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > limits::NAME_BYTES {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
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

    #[test]
    fn an_empty_pack_leaves_nothing() {
        let name = demangle("_ZSt13__invoke_implIvR1AJEET_St14__invoke_otherOT0_DpOT1_").unwrap();
        assert_eq!(name, "void std::__invoke_impl<void, A&>(std::__invoke_other, A&)");
    }

    #[test]
    fn clone_marks_come_off() {
        assert_eq!(without_clone_marks("_Z1fi.isra.0.cold"), "_Z1fi");
        assert_eq!(without_clone_marks("__par.kid_MOD_f"), "__par.kid_MOD_f");
    }
}
