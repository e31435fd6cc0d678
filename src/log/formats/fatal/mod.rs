//! Notices: lines that tell of a crash and belong to no format, such as a failed assertion, a
//! panic, a shell's `Segmentation fault` or ctest's result for a test.

mod cause;
mod ctest;
mod language;
mod signal;

pub use self::signal::described;
use crate::log::parse::{Event, LogFormat};
use crate::model::headline::{Headline, Introduces, Reporter};

#[derive(Clone)]
pub struct Fatal;

impl LogFormat for Fatal {
    fn literals(&self) -> Vec<&'static str> {
        [ctest::literals(), cause::literals(), language::literals(), signal::literals()].concat()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if let Some(result) = ctest::read(line) {
            return events.push(result);
        }
        let notice = [cause::read, language::read, signal::read].iter().find_map(|read| read(line));
        events.extend(notice.map(|(column, headline)| {
            let start = match column {
                // The whole line is the headline, whatever prefix it has.
                0 => signal::description_in(line).map_or(0, |(start, ..)| start),
                _ => cause::program_start(line, column),
            };
            notice_at(start, Headline { column, ..headline })
        }));
    }
}

/// The notice in a line whose prefix ends at `start` or earlier.
pub fn notice_at(start: usize, headline: Headline) -> Event {
    // Only a program that is still running can go on to print a trace.
    let introduces = match headline.reporter {
        Reporter::Runtime | Reporter::Handler => Introduces::AnyTrace,
        _ => Introduces::Nothing,
    };
    Event::Notice { start, headline: Headline { introduces, ..headline }, about: None }
}
