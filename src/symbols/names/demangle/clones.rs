//! The suffixes that compilers give to a copy or a part of a function, as in `load.isra.0.cold`.

/// These are always followed by a number, which tells them from a Go function called `pkg.part`.
const NUMBERED: [&str; 8] =
    ["part", "isra", "constprop", "lto_priv", "llvm", "__uniq", "__part", "specialized"];
const BARE: [&str; 2] = ["cold", "localalias"];

pub fn without_clone_marks(name: &str) -> &str {
    // Rust writes `::` as two dots inside a name.
    let is_mark =
        |&dot: &usize| dot > 0 && !name[..dot].ends_with('.') && starts_mark(&name[dot + 1..]);
    name.match_indices('.').map(|(dot, _)| dot).find(is_mark).map_or(name, |dot| &name[..dot])
}

/// Whether `name` is that of a function's rarely run part, which lies apart from the rest.
pub fn is_split_part(name: &str) -> bool {
    name[without_clone_marks(name).len()..]
        .split('.')
        .any(|word| ["cold", "__part"].contains(&word))
}

fn starts_mark(text: &str) -> bool {
    let mut words = text.split('.');
    let (word, next) = (words.next().unwrap_or_default(), words.next());
    let is_number = |text: &str| {
        !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'F'))
    };
    let is_word = |text| NUMBERED.contains(&text) || BARE.contains(&text);
    match next {
        None => BARE.contains(&word),
        Some(next) => is_word(word) && (is_number(next) || (BARE.contains(&word) && is_word(next))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_compilers_marks_come_off() {
        for marks in
            [".isra.0.cold", ".cold", ".cold.1", ".__part.3", ".llvm.9D1C", ".cold.lto_priv.0"]
        {
            assert_eq!(without_clone_marks(&format!("_Z1fi{marks}")), "_Z1fi");
        }
        for name in [
            "__par.kid_MOD_f",
            "pkg.part",
            "pkg.part.func1",
            "main.cold.func1",
            "_ZN47_$LT$a..part..Piece$u20$as$u20$a..cold..Run$GT$3run17h0123456789abcdefE",
        ] {
            assert_eq!(without_clone_marks(name), name);
        }
    }
}
