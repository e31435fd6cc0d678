//! Names as each tool's demangler spells them.

use std::sync::Arc;

use super::options::Options;
use super::tool::Tool;
use crate::symbols::names::demangle::{demangle, looks_mangled, without_clone_marks};
use crate::symbols::names::demangler::Demangler;
use crate::util::parallel::Memo;

const LITERAL_SUFFIXES: [(&str, &str); 5] = [
    ("unsigned int)", "u"),
    ("long)", "l"),
    ("unsigned long)", "ul"),
    ("long long)", "ll"),
    ("unsigned long long)", "ull"),
];

#[derive(Default)]
pub struct NameSpeller(Memo<String, Arc<str>>);

impl NameSpeller {
    pub fn spell(&self, name: Arc<str>, demangler: &Demangler, options: &Options) -> Arc<str> {
        if !options.demangle || !looks_mangled(&name) {
            return name;
        }
        self.0.get_or_compute(&*name, || {
            let spelled = match options.tool {
                _ if name.starts_with('?') => demangle(&name),
                // GNU's demangler spells out the marks of a clone, which ours leaves off.
                Tool::GnuAddr2line if without_clone_marks(&name) != &*name => {
                    demangle(&name).map(|name| with_literal_suffixes(&name))
                }
                Tool::GnuAddr2line => {
                    demangler.demangled(&name).map(|name| with_literal_suffixes(&name))
                }
                _ => as_llvm_does(&name, demangler),
            };
            spelled.map_or_else(|| Arc::clone(&name), Arc::from)
        })
    }
}

fn as_llvm_does(name: &str, demangler: &Demangler) -> Option<String> {
    let (function, marks) = name.split_at(without_clone_marks(name).len());
    let function = with_quoted_lambdas(&with_literal_suffixes(&demangler.demangled(function)?));
    // Each pass closes every other gap of a run.
    let function = function.replace("> >", ">>").replace("> >", ">>");
    Some(if marks.is_empty() { function } else { format!("{function} ({marks})") })
}

/// `16u` for `(unsigned int)16`.
fn with_literal_suffixes(name: &str) -> String {
    let literal = |piece: &str| {
        let mut casts = LITERAL_SUFFIXES.iter();
        let (value, suffix) = casts.find_map(|(cast, s)| Some((piece.strip_prefix(cast)?, s)))?;
        let rest = value.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
        let digits = value.strip_suffix(rest).filter(|digits| !digits.is_empty())?;
        Some(format!("{digits}{suffix}{rest}"))
    };
    let mut pieces = name.split('(');
    let head = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(head, |text, piece| text + &literal(piece).unwrap_or_else(|| format!("({piece}")))
}

/// `'lambda'(int)` for `{lambda(int)#1}`, `'lambda0'(int)` for the second, and so on.
fn with_quoted_lambdas(name: &str) -> String {
    let mut pieces: Vec<String> = Vec::new();
    let mut open = Vec::new();
    for piece in name.split_inclusive(['{', '}']) {
        if piece.starts_with("lambda(") && pieces.last().is_some_and(|last| last.ends_with('{')) {
            open.push(pieces.len());
        }
        let numbered = piece.strip_suffix('}').and_then(|piece| piece.rsplit_once(")#"));
        if let Some((parameters, number)) = numbered
            && let Ok(number) = number.parse::<u32>()
            && let Some(first) = open.pop()
        {
            let number = number.checked_sub(2).map(|n| n.to_string()).unwrap_or_default();
            pieces.push(format!("{parameters})"));
            pieces[first - 1].pop();
            pieces[first] = pieces[first].replacen("lambda", &format!("'lambda{number}'"), 1);
        } else {
            pieces.push(piece.to_owned());
        }
    }
    pieces.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The spellings are llvm-cxxfilt's.
    #[test]
    fn names_are_spelled_as_llvm_does() {
        for (mangled, spelled) in [
            ("_Z1fI1AIS0_IS0_IiEEEEvv", "void f<A<A<A<int>>>>()"),
            ("_Z1fILj16ELln3EEvl", "void f<16u, -3l>(long)"),
            ("_ZZ1fvENKUliE0_clEi.cold", "f()::'lambda0'(int)::operator()(int) const (.cold)"),
            ("_ZZ1fvENKUlZ1gvEUlvE_E_clEv", "f()::'lambda'(g()::'lambda'())::operator()() const"),
        ] {
            assert_eq!(as_llvm_does(mangled, &Demangler::default()).as_deref(), Some(spelled));
        }
    }
}
