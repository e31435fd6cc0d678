//! With both `-V` and `--output-on-failure`, ctest prints a failed test's output again after its result.

use crate::model::prefix::Prefix;

/// The crashes that may be about to be printed a second time.
#[derive(Clone, Default)]
pub struct Echo {
    /// What comes before the test's result.
    lead: Prefix,
    headlines: Vec<String>,
    is_expected: bool,
}

impl Echo {
    /// A test's result has come under `lead`, after crashes with these `headlines`.
    pub fn expect<'a>(&mut self, lead: &Prefix, headlines: impl Iterator<Item = &'a str>) {
        let headlines: Vec<String> = headlines.map(Into::into).collect();
        *self = Self { lead: lead.clone(), is_expected: !headlines.is_empty(), headlines };
    }

    /// Whether a crash with `headline`, in a line that starts with `lead`, is one of those.
    pub fn take(&mut self, lead: &Prefix, headline: &str) -> bool {
        // A shell's headline is its whole line, so the first one had the test's number too.
        let own_words = headline.split_once(": line ").map_or(headline, |(_, words)| words);
        let is_same = |first: &String| first.ends_with(own_words);
        let place =
            self.headlines.iter().position(is_same).filter(|_| follows_result(&self.lead, lead));
        place.map(|place| self.headlines.remove(place)).is_some()
    }

    /// ctest speaks again under `lead`. Returns whether an output has just been repeated, or could have been.
    pub fn end(&mut self, lead: &Prefix) -> bool {
        self.lead == *lead && std::mem::take(self).is_expected
    }
}

/// Whether a line that starts with `lead` may be in the output after a test's result that starts
/// with `result`. With `-V`, a test's output has its number instead.
pub fn follows_result(result: &Prefix, lead: &Prefix) -> bool {
    let rest = lead.key().strip_prefix(result.key());
    rest.is_some_and(|rest| !rest.trim_ascii_start().first().is_some_and(u8::is_ascii_digit))
}
