//! With both `-V` and `--output-on-failure`, ctest prints a failed test's output again after its result.

use crate::model::prefix::Prefix;
use crate::util::limits;

/// For each run of ctest, the prefix of its latest result and the headlines that may follow that again.
#[derive(Clone, Default)]
pub struct Echo(Vec<(Prefix, Vec<String>)>);

impl Echo {
    /// A test's result has come under `lead`, after crashes with these `headlines`.
    pub fn expect<'a>(&mut self, lead: &Prefix, headlines: impl Iterator<Item = &'a str>) {
        self.end(lead);
        let headlines: Vec<String> = headlines.map(Into::into).collect();
        if !headlines.is_empty() && self.0.len() < limits::PROCESSES {
            self.0.push((lead.clone(), headlines));
        }
    }

    /// Whether a crash with `headline`, in a line that starts with `lead`, is one of those.
    pub fn take(&mut self, lead: &Prefix, headline: &str) -> bool {
        // A shell's headline is its whole line, so the first one had the test's number too.
        let own_words = headline.split_once(": line ").map_or(headline, |(_, words)| words);
        for (result, headlines) in &mut self.0 {
            if follows_result(result, lead)
                && let Some(index) = headlines.iter().position(|first| first.ends_with(own_words))
            {
                headlines.remove(index);
                return true;
            }
        }
        false
    }

    /// ctest speaks again under `lead`. Returns whether an output has just been repeated, or could have been.
    pub fn end(&mut self, lead: &Prefix) -> bool {
        self.0.extract_if(.., |(result, _)| result == lead).count() > 0
    }
}

/// Whether a line that starts with `lead` may be in the output after a test's result that starts
/// with `result`. With `-V`, a test's output has its number instead.
pub fn follows_result(result: &Prefix, lead: &Prefix) -> bool {
    let Some(rest) = lead.key().strip_prefix(result.key()) else { return false };
    !matches!(rest.trim_ascii_start(), [b'0'..=b'9', ..])
}
