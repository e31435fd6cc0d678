//! GoogleTest.

use super::marks::inner;
use crate::log::parse::Event;
use crate::log::parse::cursor::{Cursor, Words};
use crate::model::test_mark::{Plan, Step, TestOutcome};

const NAME: &[u8] = b"GoogleTest";
const RUN: &str = "[==========] ";
const STARTS: &str = "[ RUN      ] ";
const FAILED: &str = "[  FAILED  ] ";

pub const LITERALS: &[&str] = &[RUN, STARTS, FAILED, "[       OK ] ", "[  SKIPPED ] "];

pub fn read(line: &[u8]) -> Option<Vec<Event>> {
    let (lead, (prefix, rest)) =
        LITERALS.iter().find_map(|&lead| Some((lead, line.around(lead)?)))?;
    let mut cursor = Cursor::new(rest, 0);
    if lead == RUN {
        // cmocka has the same brackets, and other words.
        let begins = cursor.eat("Running ");
        let tests = cursor.decimal()?;
        if !rest.has(" from ") {
            return None;
        }
        let plan = Plan { tests: Some(tests), is_unmistakable: true };
        let step = if begins { Step::RunBegins(plan) } else { Step::RunEnds };
        return Some(vec![inner(step, NAME, prefix)]);
    }
    let name = cursor.word();
    let name = name.strip_suffix(b",").unwrap_or(name);
    let failed = |name| inner(Step::Result(TestOutcome::Failed), name, prefix);
    Some(match lead {
        STARTS => vec![inner(Step::Starts, name, prefix)],
        // What has failed is outside of any test, as a global environment is.
        FAILED if rest.starts_with(b"0 tests, ") => vec![inner(Step::Tally(1), NAME, prefix)],
        FAILED if !rest.ends_with(b", listed below:") => {
            vec![failed(name), inner(Step::Ends, name, prefix)]
        }
        _ => vec![inner(Step::Ends, name, prefix)],
    })
}
