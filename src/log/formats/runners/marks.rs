//! What the readers of test runners have in common.

use crate::log::parse::Event;
use crate::log::parse::cursor::Words;
use crate::model::prefix::Moment;
use crate::model::test_mark::{Runner, Step, TestMark};
use crate::util::limits;
use crate::util::number::parse;
use crate::util::text::printable;

/// A step of a runner that starts whole programs.
pub fn outer(step: Step, name: &[u8], prefix: &[u8]) -> Event {
    mark(Runner::Outer, step, name, prefix)
}

/// A step of a runner inside the program.
pub fn inner(step: Step, name: &[u8], prefix: &[u8]) -> Event {
    mark(Runner::Inner, step, name, prefix)
}

fn mark(runner: Runner, step: Step, name: &[u8], prefix: &[u8]) -> Event {
    let name = printable(&name[..name.len().min(limits::REPORTED_BYTES)]).into_owned();
    let prefix = prefix.into();
    Event::Test(TestMark { runner, step, name, prefix, at: Moment::default(), log_line: 0 })
}

/// The sum of the numbers before any of `words` in a list such as `3 passed, 1 failed`.
pub fn count_of(words: &[&str], list: &[u8]) -> u64 {
    let count = |item: &[u8]| {
        let (number, rest) = item.trim_ascii().around(" ")?;
        let is_wanted = words.iter().any(|word| rest == word.as_bytes());
        if is_wanted { parse(number, 10) } else { None }
    };
    list.split(|byte| b",;|".contains(byte)).filter_map(count).fold(0, u64::saturating_add)
}
