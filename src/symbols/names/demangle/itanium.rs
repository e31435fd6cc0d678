//! C++ names on every system but Windows: whole where `cpp_demangle` is right, and shorter elsewhere.
//!
//! Most of the names that it misprints or refuses have a parameter pack, a constructor template, a
//! C++20 constraint or a C++20 module.

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use super::bounded::Bounded;
use super::outline::outline;
use crate::util::{limits, parallel};

/// What stands for parameters that are not known for sure.
pub const UNKNOWN_PARAMETERS: &str = "(...)";

/// `cpp_demangle` sometimes moves a type's qualifier into its name, as in `Graph const::Node*`.
const MISPLACED: [&str; 6] = ["const::", "volatile::", "*::", "&::", "&)#", ")::*"];

/// A demangled name.
pub struct Spelling {
    /// Only what is sure.
    pub name: String,
    pub is_whole: bool,
    /// What `cpp_demangle` prints, right or wrong, if that is something else.
    pub unchecked: Option<String>,
}

impl Spelling {
    pub fn whole(name: String) -> Self {
        Self { name, is_whole: true, unchecked: None }
    }
}

pub fn demangle(name: &str) -> Option<Spelling> {
    // Without optimization, the demangler needs more stack for a deep name than a thread has.
    const SHALLOW_BYTES: usize = 64;
    if cfg!(debug_assertions) && name.len() > SHALLOW_BYTES {
        return parallel::on_stack(32 << 20, || spell(name))?;
    }
    spell(name)
}

fn spell(name: &str) -> Option<Spelling> {
    let mangled = name.strip_prefix("_Z").or(name.strip_prefix("__Z"))?;
    let parsing = ParseOptions::default().recursion_limit(limits::NAME_NESTING);
    let symbol = Symbol::new_with_options(name.as_bytes(), &parsing).ok();
    let print = |options: DemangleOptions| {
        let mut out = Bounded(String::with_capacity(2 * name.len()));
        let options = options.recursion_limit(limits::NAME_NESTING);
        symbol.as_ref()?.structured_demangle(&mut out, &options).ok()?;
        Some(with_literal_operators(without_empty_packs(out.0)))
    };
    let looks_right = |text: &String| !MISPLACED.iter().any(|sign| text.contains(sign));
    let (unchecked, outline) = (print(DemangleOptions::new()), outline(mangled));
    let is_doubtful = outline.as_ref().is_some_and(|outline| outline.has_doubtful_parameters);
    // A returned pointer to an array or a function belongs around the name, and is put before it.
    let returns_declarator = |text: &str| {
        let head = text.split('<').next().unwrap_or_default();
        outline.as_ref().is_some_and(|it| it.name.ends_with('>'))
            && (head.contains("(&") || head.contains("(*"))
    };
    let unchecked = match unchecked {
        Some(name) if !is_doubtful && looks_right(&name) && !returns_declarator(&name) => {
            return Some(Spelling::whole(name));
        }
        unchecked => unchecked,
    };
    let outline = outline.filter(|outline| outline.name.len() < limits::NAME_BYTES)?;
    let alone = DemangleOptions::new().no_params().no_return_type();
    let with_arguments = if outline.has_doubtful_scopes { None } else { print(alone) };
    // Without its parameters, a method's `&&` would read as a part of its name.
    let is_bare =
        |text: &String| text.ends_with('&') == outline.name.ends_with('&') && !text.ends_with(" &");
    let mut name = with_arguments.filter(looks_right).filter(is_bare).unwrap_or(outline.name);
    if outline.is_function {
        name += UNKNOWN_PARAMETERS;
    }
    Some(Spelling { name, is_whole: false, unchecked })
}

/// `cpp_demangle` leaves a comma, and any `&&`, where a closing parameter pack is empty.
fn without_empty_packs(name: String) -> String {
    let endings = [(", >", ">"), (", )", ")"), (", &&)", ")"), (", &&>", ">"), (", &)", ")")];
    endings.iter().fold(name, |name, (leftover, end)| {
        if name.contains(leftover) { name.replace(leftover, end) } else { name }
    })
}

/// `cpp_demangle` prints `operator"" _km` as `operator_km::operator ""`.
fn with_literal_operators(mut name: String) -> String {
    const MISPRINT: &str = "::operator \"\"";
    while let Some(end) = name.find(MISPRINT) {
        let is_in_word = |it: char| it.is_alphanumeric() || it == '_';
        let start = name[..end].trim_end_matches(is_in_word).len();
        let Some(suffix) = name[start..end].strip_prefix("operator") else { break };
        let mended = format!("operator\"\" {suffix}");
        name.replace_range(start..end + MISPRINT.len(), &mended);
    }
    name
}
