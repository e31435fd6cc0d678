//! Walks a name that is mangled by the Itanium C++ ABI, and spells only its scopes and identifier.
//!
//! `_ZN5fleet5DepotIiE4loadITk5SmallcEEvT_` has the outline `fleet::Depot<…>::load<…>`. Template
//! arguments and parameters are stepped over, which needs the grammar but not the table of back
//! references that a demangler can get wrong. On the way it notes what `cpp_demangle` misprints.

use super::grammar::GrammarWalk;

pub struct Outline {
    pub name: String,
    pub is_function: bool,
    /// `cpp_demangle` may misprint the template arguments in the name, or an enclosing function.
    pub has_doubtful_scopes: bool,
    pub has_doubtful_parameters: bool,
}

const THUNKS: [(&str, &str); 3] = [
    ("Th", "non-virtual thunk to "),
    ("Tv", "virtual thunk to "),
    ("Tc", "covariant return thunk to "),
];

/// `mangled` is what follows `_Z`.
pub fn outline(mangled: &str) -> Option<Outline> {
    let mut walk = GrammarWalk::new(mangled);
    let thunk = THUNKS.iter().find(|(code, _)| walk.eat(code));
    if thunk.is_some() {
        walk.take_while(|byte| byte.is_ascii_digit() || b"_nhv".contains(&byte));
    }
    let name = walk.spelled_name()?;
    let (has_doubtful_scopes, is_function) = (walk.has_doubt(), !walk.is_at_end());
    // A name is still of use if the walk cannot get through its parameters.
    let is_walked = walk.parameters().is_some() && walk.is_at_end();
    Some(Outline {
        name: thunk.map_or("", |(_, words)| words).to_owned() + &name,
        is_function,
        has_doubtful_scopes,
        has_doubtful_parameters: !is_walked || walk.has_doubt(),
    })
}
