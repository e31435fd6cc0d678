//! Short names: `fleet::Depot<…>::dispatch`, with no return type, parameters or template arguments.
//!
//! This works on text, since many names reach us from a log or a PDB, already demangled.

/// Ends a name that has no linker name and whose scopes come from the debug information.
/// Signatures leave those scopes out, and this lets them do so for a rewritten log too.
pub const SCOPED_MARK: &str = "(…)";

const FOLDED: &str = "<…>";
const ANONYMOUS: [&str; 2] = ["(anonymous namespace)", "`anonymous namespace'"];
/// The longer come before those that they start with.
#[rustfmt::skip]
const BRACKET_OPERATORS: [&str; 14] = [
    "()", "[]", " new[]", " delete[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", ">",
];
/// Brackets whose content is shortened too lie no deeper than this.
const DEPTH: u8 = 8;

/// `name` itself if it has nothing to leave out, or is not built as a C++ or Rust name is.
pub fn short_name(name: &str) -> String {
    // Objective-C's methods start with a sign, and Go's have their receiver in brackets.
    let is_native =
        name.contains(['(', '<', '[']) && !name.starts_with(['-', '+']) && !name.contains(".(*");
    let short = if is_native { shorten(name, 0) } else { None };
    short
        .map(|short| short.trim_end().to_owned())
        .filter(|short| !short.is_empty())
        .unwrap_or_else(|| name.to_owned())
}

/// The function's own identifier or operator, without its scopes.
pub fn last_component(name: &str) -> String {
    let short = short_name(name);
    let scopes = short.find("::operator ").or(short.rfind("::"));
    short[scopes.map_or(0, |at| at + "::".len())..].to_owned()
}

/// Whether `text` can be one function's name and nothing else. A producer that ends its line with a
/// name cannot keep another thread from writing after it.
pub fn is_one_name(text: &str) -> bool {
    let (mut rest, mut has_blank) = (text, false);
    while let Some(first) = rest.chars().next() {
        let whole =
            ANONYMOUS.into_iter().find(|it| rest.starts_with(it)).or_else(|| operator(rest));
        let Some(token) = whole.or_else(|| next_token(rest)) else { return false };
        let before = &text[..text.len() - rest.len()];
        let is_parameters = first == '(' && whole.is_none() && !before.ends_with("decltype ");
        if is_parameters && before.ends_with(' ') && !token.starts_with("(.") {
            return false;
        }
        rest = &rest[token.len()..];
        let is_suffix = |rest: &str| [" [clone ", " (."].iter().any(|it| rest.starts_with(it));
        match first {
            _ if is_parameters => {
                (rest, has_blank) = (after_qualifiers(rest), false);
                if !(rest.is_empty() || rest.starts_with([':', '.', '@']) || is_suffix(rest)) {
                    return false;
                }
            }
            // After a return type come parameters.
            ' ' => has_blank |= !rest.starts_with("[clone ") && !rest.starts_with("(."),
            '"' | '\\' | '\t' => return false,
            _ => {}
        }
    }
    !has_blank
}

/// `None` if the brackets do not match.
fn shorten(mut rest: &str, depth: u8) -> Option<String> {
    if depth >= DEPTH {
        return None;
    }
    let (mut out, mut keeps_blanks) = (String::new(), false);
    while let Some(first) = rest.chars().next() {
        let starts_part = out.is_empty() || out.ends_with([':', ' ']);
        let whole = ANONYMOUS.into_iter().find(|it| rest.starts_with(it));
        let whole = whole.or_else(|| operator(rest).filter(|_| starts_part));
        let token = whole.or_else(|| next_token(rest))?;
        rest = &rest[token.len()..];
        let inner = || token.get(1..token.len() - 1).unwrap_or_default();
        match first {
            _ if whole.is_some() => {
                out += token;
                keeps_blanks = token == "operator";
            }
            // Rust's `<Type as Trait>`, and Microsoft's `<lambda_1>`.
            '<' if out.is_empty() || (starts_part && names_scope(inner())) => {
                out += &format!("<{}>", without_arguments(inner())?);
            }
            '<' => {
                out.truncate(out.trim_end_matches([':', ' ']).len());
                out += if out.ends_with('<') { " <…>" } else { FOLDED };
            }
            // A function that returns a pointer to a function or an array stands inside that type.
            '(' if inner().starts_with(['*', '&']) && inner().contains('(') => {
                return shorten(inner().trim_start_matches(['*', '&', ' ']), depth + 1);
            }
            // Go's `pkg.(*Type).method`.
            '(' if out.ends_with('.') => out += token,
            '(' => {
                keeps_blanks = false;
                rest = after_qualifiers(rest);
            }
            '{' => match (token.find('('), token.rfind(')')) {
                (Some(open), Some(close)) if open < close => {
                    out.extend([&token[..open], &token[close + 1..]])
                }
                _ => out += token,
            },
            '`' if inner().contains('(') => out += &format!("`{}'", shorten(inner(), depth + 1)?),
            '[' if inner().starts_with("abi:") || inner().starts_with("clone ") => {}
            ' ' if keeps_blanks || is_in_preamble(&out, rest) => out.push(' '),
            // What came before was the return type, unless the name ends here.
            ' ' if !rest.starts_with(['<', '[', '(']) || rest.starts_with(ANONYMOUS[0]) => {
                out.truncate(out.find(" to ").map_or(0, |at| at + " to ".len()));
                rest = rest.trim_start_matches(['*', '&']);
            }
            ' ' => {}
            _ => out += token,
        }
    }
    Some(out)
}

/// Whether a blank is one of those in `non-virtual thunk to ` or `TLS init function for `.
fn is_in_preamble(before: &str, after: &str) -> bool {
    before.ends_with(" to")
        || before.ends_with(" for")
        || ["thunk to ", "to ", "init function for ", "function for ", "for "]
            .iter()
            .any(|it| after.starts_with(it))
}

/// Whether the angle brackets around `inner` are a scope, and not Rust's `::<arguments>`.
fn names_scope(inner: &str) -> bool {
    ["impl ", "lambda_", "unnamed-"].iter().any(|start| inner.starts_with(start))
}

/// `operator` with its signs. A conversion's type, or `new`, is not included.
fn operator(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("operator")?;
    if rest.starts_with(|it: char| it.is_alphanumeric() || it == '_') {
        return None;
    }
    // In `operator<<int>`, the second sign opens the template arguments.
    let is_followed_well = |signs: &&str| {
        rest.strip_prefix(*signs).is_some_and(|after| {
            after.is_empty() || after.starts_with(['(', '<', ' ', '[', ':', ','])
        })
    };
    let signs = BRACKET_OPERATORS.into_iter().find(is_followed_well).map(str::len);
    let others = || rest.find(|it| !"+-*/%^&|~!=,".contains(it)).unwrap_or(rest.len());
    let length = signs.unwrap_or_else(|| if rest.starts_with('<') { 1 } else { others() });
    Some(&text[.."operator".len() + length])
}

/// One character, or a pair of brackets with all that is between them.
fn next_token(text: &str) -> Option<&str> {
    let first = text.chars().next()?;
    let closer =
        |opener| "<>(){}[]`'".as_bytes().chunks(2).find(|it| it[0] == opener).map(|it| it[1]);
    let Some(close) = u8::try_from(first).ok().and_then(closer) else {
        return Some(&text[..first.len_utf8()]);
    };
    let (bytes, mut at, mut open, mut parentheses) = (text.as_bytes(), 0, 0_usize, 0_usize);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'o' => at += operator(&text[at..]).map_or(0, |operator| operator.len() - 1),
            // Inside parentheses an angle bracket may be a comparison, and `->` is none at all.
            b'(' if close == b'>' => parentheses += 1,
            b')' if close == b'>' => parentheses = parentheses.checked_sub(1)?,
            b'-' if bytes.get(at + 1) == Some(&b'>') => at += 1,
            _ if parentheses > 0 => {}
            _ if byte == bytes[0] => open += 1,
            _ if byte == close && open == 1 => return Some(&text[..=at]),
            _ => open -= usize::from(byte == close),
        }
        at += 1;
    }
    None
}

fn after_qualifiers(mut rest: &str) -> &str {
    let ends_word = |after: &&str| !after.starts_with(|it: char| it.is_alphanumeric() || it == '_');
    while let Some(after) = ["const", "volatile", "&&", "&", "__ptr64"]
        .iter()
        .find_map(|word| rest.trim_start().strip_prefix(word).filter(ends_word))
    {
        rest = after;
    }
    rest
}

/// A Rust type with its generic arguments folded.
fn without_arguments(mut rest: &str) -> Option<String> {
    let mut out = String::new();
    while let Some(at) = rest.find('<') {
        out = out + &rest[..at] + FOLDED;
        rest = &rest[at + next_token(&rest[at..])?.len()..];
    }
    Some(out + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_scopes_and_the_identifier_are_left() {
        for (full, short) in [
            (
                "void fleet::Depot<a::B<int>, char>::dispatch<int>(int) const &&",
                "fleet::Depot<…>::dispatch<…>",
            ),
            (
                "std::map<int, int> const* (anonymous namespace)::f<1>()",
                "(anonymous namespace)::f<…>",
            ),
            ("decltype ({parm#1}->size()) io::size<((1)>(2))>(int)", "io::size<…>"),
            ("long (*&&std::forward<long (*)(long)>(long (*&)(long)))(long)", "std::forward<…>"),
            ("char const (&) [5] std::forward<char const (&) [5]>(int)", "std::forward<…>"),
            (
                "f(int) const::{lambda(a::B<int>)#2}::operator()(int) const",
                "f::{lambda#2}::operator()",
            ),
            ("f()::'lambda0'(int)::operator()(int) const", "f::'lambda0'::operator()"),
            ("bool a::operator< <int>(int)", "a::operator< <…>"),
            ("bool a::operator<<int>(int)", "a::operator< <…>"),
            ("S& operator<< <char>(S&)", "operator<< <…>"),
            ("A<&B::operator>, int>::operator->() const", "A<…>::operator->"),
            ("A::operator unsigned long() const", "A::operator unsigned long"),
            ("operator new[](unsigned long)", "operator new[]"),
            ("io::name[abi:cxx11](int) [clone .cold]", "io::name"),
            ("non-virtual thunk to void A::f<int>()", "non-virtual thunk to A::f<…>"),
            (
                "`store::f<int>(void)'::`2'::<lambda_1>::operator()(int) const",
                "`store::f<…>'::`2'::<lambda_1>::operator()",
            ),
            ("`anonymous namespace'::Cart<int>::add", "`anonymous namespace'::Cart<…>::add"),
            (
                "<alloc::vec::Vec<T,A> as core::ops::Drop>::drop",
                "<alloc::vec::Vec<…> as core::ops::Drop>::drop",
            ),
            ("core::ptr::drop_in_place::<fn() -> u8>", "core::ptr::drop_in_place<…>"),
            (
                "core::ops::<impl Fn<A> for &F>::call::{{closure}}",
                "core::ops::<impl Fn<…> for &F>::call::{{closure}}",
            ),
        ] {
            assert_eq!(short_name(full), short);
            assert_eq!(short_name(short), short);
        }
    }

    #[test]
    fn other_names_stay() {
        for name in [
            "main",
            "main.(*T).run",
            "-[Cart(Extra) add:]",
            "(below main)",
            "<signal handler called>",
            "f<int",
        ] {
            assert_eq!(short_name(name), name);
        }
    }
}
