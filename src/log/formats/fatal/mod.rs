//! Notices: lines that tell of a crash and belong to no format, such as a failed assertion, a
//! panic, a shell's `Segmentation fault` or ctest's result for a test.

mod cause;
mod ctest;
mod language;
mod signal;

pub use self::signal::described;
use crate::log::parse::{Event, Heading, Headline, LogFormat};
use crate::model::crash::Reporter;

/// No frame has this format, so a heading that is tied to it introduces no trace.
const NAME: &str = "fatal";

#[derive(Clone)]
pub struct Fatal;

impl LogFormat for Fatal {
    fn literals(&self) -> Vec<&'static str> {
        [ctest::literals(), cause::literals(), language::literals(), signal::literals()].concat()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let notice = [ctest::read, cause::read, language::read, signal::read]
            .iter()
            .find_map(|read| read(line));
        events.extend(notice.map(|(start, crash)| {
            // Only a program that is still running can go on to print a trace.
            let is_running = matches!(crash.reporter, Reporter::Runtime | Reporter::Handler);
            Event::Heading(Heading {
                format: (!is_running).then_some(NAME),
                headline: Some(Headline { crash, start, is_notice: true }),
                ..Heading::default()
            })
        }));
    }
}
