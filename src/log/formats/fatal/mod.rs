//! Notices: lines that tell of a crash and belong to no format, such as a failed assertion, a
//! panic, a shell's `Segmentation fault` or ctest's result for a test.

mod cause;
pub mod ctest;
mod exception;
mod language;
mod launcher;
mod named_frames;
mod phrase;
pub mod place;
mod signal;

use self::ctest::TestResult;
use self::named_frames::Rows;
pub use self::signal::{described, is_only_prefix};
use crate::log::parse::cursor::Words;
use crate::log::parse::{Event, LogFormat};
use crate::model::clue::Hint;
use crate::model::distance;
use crate::model::headline::{Class, Headline, Introduces, Reporter};
use crate::util::text::printable;

#[derive(Clone, Default)]
pub struct Fatal {
    /// The last line was a notice that goes on in this one: what came before its words, and how it does.
    unfinished: Option<(Vec<u8>, NextLine)>,
    /// The latest notice's producer goes on with frames that it names itself.
    rows: Option<Rows>,
}

#[derive(Clone, Copy)]
enum NextLine {
    Message,
    /// `TYPE: MESSAGE`
    Exception,
}

impl LogFormat for Fatal {
    fn literals(&self) -> Vec<&'static str> {
        let words = [cause::literals(), language::literals(), exception::literals()];
        let signals = [phrase::literals(), launcher::literals(), signal::literals()];
        [ctest::literals(), words.concat(), signals.concat()].concat()
    }

    fn expects_more(&self) -> bool {
        self.unfinished.is_some() || self.rows.is_some()
    }

    fn patience(&self) -> u64 {
        distance::CLOSE
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let unfinished = self.unfinished.take();
        if let Some(frame) = self.rows.and_then(|rows| rows.read(line)) {
            events.push(frame.into());
        } else if let Some(result) = TestResult::read(line) {
            events.push(result.notice());
        } else {
            events.extend(self.notice(line, unfinished));
        }
    }
}

impl Fatal {
    /// The line's own notice, or else what it adds to the `unfinished` one before it.
    fn notice(&mut self, line: &[u8], unfinished: Option<(Vec<u8>, NextLine)>) -> Option<Event> {
        // A panic's message may quote any other notice.
        let reason = unfinished
            .as_ref()
            .and_then(|(prefix, kind)| reason(after_prefix(line, prefix), *kind));
        if matches!(unfinished, Some((_, NextLine::Message))) && !line.has(" panicked at ") {
            return reason;
        }
        if let Some(found) = exception::read(line) {
            self.rows = found.rows;
            if found.is_unfinished {
                self.unfinished = Some((line[..found.start].into(), NextLine::Exception));
            }
            let headline = Headline { column: found.start, ..found.headline };
            return Some(if found.needs_stack {
                suspicion(line, headline)
            } else {
                sure_notice(line, headline)
            });
        }
        let readers = [cause::read, language::read, phrase::read, launcher::read, signal::read];
        let Some((column, headline)) = readers.iter().find_map(|read| read(line)) else {
            return reason.or_else(|| Some(suspicion(line, signal::mentioned(line)?)));
        };
        self.rows = (headline.producer == signal::JULIA).then_some(Rows::Julia);
        if headline.class == Class::Panic && line.ends_with(b":") {
            self.unfinished = Some((line[..column].into(), NextLine::Message));
        }
        Some(sure_notice(line, Headline { column, ..headline }))
    }
}

fn sure_notice(line: &[u8], headline: Headline) -> Event {
    let start = match headline.column {
        // The whole line is the headline, whatever prefix it has.
        0 => signal::description_in(line).map_or(0, |(start, ..)| start),
        column => cause::program_start(line, column),
    };
    notice_at(start, headline)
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

/// A headline that counts only if a stack follows.
fn suspicion(line: &[u8], headline: Headline) -> Event {
    let text = printable(line[headline.column..].trim_ascii()).into_owned();
    let headline = Headline { text, introduces: Introduces::AnyTrace, ..headline };
    Event::Clue(Hint::Headline(headline.into()))
}

fn reason(text: &[u8], kind: NextLine) -> Option<Event> {
    let (subject, message) = match kind {
        NextLine::Message if text.starts_with(b"note: run with ") => return None,
        NextLine::Message => (&b""[..], text),
        NextLine::Exception => exception::type_and_message(text).unwrap_or((b"", text)),
    };
    let [subject, message] = [subject, message].map(|it| printable(it).into_owned());
    Some(Event::Clue(Hint::Reason { subject, message }))
}

/// `line` without the words that it shares with `prefix`, which an earlier line had. Their numbers
/// may differ, as those of a time do.
fn after_prefix<'a>(line: &'a [u8], prefix: &[u8]) -> &'a [u8] {
    let shape = |word: &'_ [u8]| -> Vec<u8> {
        word.iter().copied().filter(|byte| !byte.is_ascii_digit()).collect()
    };
    let mut rest = line.trim_ascii_start();
    for earlier in prefix.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
        let length = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len());
        if shape(&rest[..length]) != shape(earlier) {
            break;
        }
        rest = rest[length..].trim_ascii_start();
    }
    rest
}
