//! A function's name without what demanglers, compilers and rebuilds disagree on.

use super::demangle::{spelling, without_clone_marks};
use super::short::{SCOPED_MARK, last_component};

const ANONYMOUS: [&str; 3] =
    ["(anonymous namespace)::", "`anonymous namespace'::", "{anonymous}::"];
const QUALIFIERS: [&str; 4] = ["const", "volatile", "&", "&&"];

/// `void io::Reader<T>::load(int) const` becomes `io::Reader::load`.
pub fn normalized_name(function: &str) -> String {
    if without_receiver(function).is_some() {
        return function.to_owned();
    }
    let function = without_clone_marks(function);
    let mut name = match spelling(function) {
        Some(spelling) => spelling.unchecked.unwrap_or(spelling.name),
        // Other symbolizers give such a function no scopes, and its signature is the same with theirs.
        None if function.ends_with(SCOPED_MARK) => last_component(function),
        None => function.to_owned(),
    };
    for anonymous in ANONYMOUS {
        name = name.replace(anonymous, "");
    }
    // An operator's own signs are no brackets, and nothing of interest follows them.
    let (name, operator) = split_operator(&name);
    let bare = without_brackets(&without_trait(name));
    let words = bare.split(' ').filter(|word| !QUALIFIERS.contains(word));
    let bare = words.collect::<Vec<_>>().join(" ").replace(" const::", "::");
    let path = bare.trim_end().rsplit([' ', '*', '&']).next().unwrap_or_default();
    let parts = path.split("::").chain([operator]).filter(|part| !is_numbered_anew(part));
    let normalized_name = parts.collect::<Vec<_>>().join("::");
    if normalized_name.is_empty() { function.to_owned() } else { normalized_name }
}

/// Go's `shop.(*Cart).Price` as `shop..Price`, which is how signatures and baselines of version 1 have it.
/// `None` for any other kind of name.
pub fn without_receiver(function: &str) -> Option<String> {
    let (package, rest) = function.split_once(".(*")?;
    (!package.contains([' ', ':', '(']) && rest.contains(").")).then(|| without_brackets(function))
}

fn split_operator(name: &str) -> (&str, &str) {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let found = name.match_indices("operator").map(|(at, word)| (at, &name[at + word.len()..]));
    let mut operators =
        found.filter(|(at, rest)| !name[..*at].ends_with(is_word) && !rest.starts_with(is_word));
    let Some((at, rest)) = operators.next() else { return (name, "") };
    let signs = rest.find(|sign| !"+-*/%^&|~!=<>,[]".contains(sign)).unwrap_or(rest.len());
    let length = match signs {
        _ if rest.starts_with("()") => 2,
        0 => rest.find(['(', '<', '[']).unwrap_or(rest.len()),
        signs => signs,
    };
    (&name[..at], &name[at..at + "operator".len() + length])
}

/// Rust's `<io::File as Drop>::drop` becomes `io::File::drop`.
fn without_trait(name: &str) -> String {
    let inner = name.strip_prefix('<').filter(|inner| inner.contains(">::"));
    let Some(inner) = inner else { return name.to_owned() };
    let mut depth = 1;
    let close = inner.replace("->", "--").bytes().position(|byte| {
        depth += i64::from(byte == b'<') - i64::from(byte == b'>');
        depth == 0
    });
    let Some((implementor, rest)) = close.map(|close| (&inner[..close], &inner[close + 1..]))
    else {
        return name.to_owned();
    };
    let implementor = without_brackets(implementor);
    implementor.split(" as ").next().unwrap_or_default().to_owned() + rest
}

fn without_brackets(name: &str) -> String {
    let mut depth = 0_usize;
    let is_outside = |character: &char| {
        let was_outside = depth == 0;
        match character {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_outside && depth == 0
    };
    name.replace("->", "").chars().filter(is_outside).collect()
}

/// Lambdas count up through their file, and Rust's hashes change with the compiler.
fn is_numbered_anew(part: &str) -> bool {
    let is_hash = |hash: &str| hash.len() == 16 && hash.bytes().all(|b| b.is_ascii_hexdigit());
    part.is_empty() || part.starts_with(['$', '\'']) || part.strip_prefix('h').is_some_and(is_hash)
}

#[cfg(test)]
mod tests {
    #[test]
    fn spellings_of_one_function_agree() {
        for (expected, spellings) in [
            ("io::Reader::load", &["void io::Reader<int>::load<a::b>(int, char*) const &"][..]),
            ("io::load", &["_ZN2io4loadEi", "io::load[abi:cxx11](int) [clone .cold]"]),
            ("load", &["load.isra.0", "(anonymous namespace)::load()", "char* load<int>()"]),
            ("main::operator()", &["main::$_3::operator()() const"]),
            ("f::operator()", &["f()::{lambda(int)#2}::operator()(int) const"]),
            ("f::operator()", &["f() const::'lambda0'(int)::operator()(int) const"]),
            ("Key::operator<", &["Key::operator<(Key const&) const"]),
            ("close", &["close", "net::(anonymous namespace)::Session<a::b>::close<int>(…)"]),
            ("operator()", &["run::{lambda}::operator()::{lambda}::operator()(…)"]),
            ("n::all", &["_ZN1n3allIJidEEEvDpRKT_", "n::all<…>(...)"]),
            ("operator new", &["operator new(unsigned long)", "operator new[](unsigned long)"]),
            ("app::File::drop", &["<app[1f]::File<fn() -> u8> as core[2e]::Drop>::drop"]),
            ("shop.(*Cart).Price", &["shop.(*Cart).Price"]),
            ("app::run", &["app::run::h0123456789abcdef", "app::run::{{closure}}"]),
        ] {
            for spelling in spellings {
                assert_eq!(super::normalized_name(spelling), expected, "{spelling}");
            }
        }
    }
}
