//! Open MPI's signal handler, which prints glibc's frames behind `[host:pid] [ 3] `.

mod ranks;

use std::rc::Rc;

use self::ranks::Ranks;
use crate::log::formats::fatal;
use crate::log::formats::libraries::backtrace_symbols;
use crate::log::parse::cursor::{Cursor, split_number};
use crate::log::parse::{Event, FrameFormat, FrameMatch, Inlines, LogFormat, Number};
use crate::model::distance;
use crate::model::frame::Frame;
use crate::model::headline::{Headline, Reporter};
use crate::model::source::Location;
use crate::util::number::parse;

const OPENING: &str = "*** Process received signal ***";
/// How the handler's messages start. Each is written together with its tag.
const MESSAGES: [&str; 6] =
    ["*** ", "Signal", "Associated errno", "Failing at", "Sending PID", "Band event"];
const MIXED: &str = "MPI ranks with different stacks wrote into each other's lines, so their frames may be \
    mixed up and their crashes get no stack; run again with mpiexec --tag-output";

/// A copy of a torn line would repeat other ranks' tags.
static TORN: FrameFormat =
    FrameFormat::new(backtrace_symbols::FRAME.format, backtrace_symbols::FRAME.write)
        .inlines(Inlines::SameLine)
        .starting_in_printer();

#[derive(Clone, Default)]
pub struct OpenMpi {
    ranks: Ranks,
    /// Something came before the tag of the first rank's first line.
    has_prefix: bool,
    /// The latest frame's text from its first tag to its address, and the place that it shows.
    latest: (Vec<u8>, Option<Location>),
}

impl LogFormat for OpenMpi {
    fn literals(&self) -> Vec<&'static str> {
        vec![OPENING, "] Signal: ", "] [ 0] "]
    }

    fn expects_more(&self) -> bool {
        !self.ranks.is_empty()
    }

    /// The ranks that have not crashed may print much between two writes of one that has.
    fn patience(&self) -> u64 {
        if self.ranks.owe_frames() { distance::LONG_REPORT } else { distance::REPORT }
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let LineHead { outer, mut tags, numbers, end } = LineHead::of(line);
        let signal = end.rest().strip_prefix(b"Signal: ").and_then(fatal::described);
        let starts_report =
            signal.is_some() || end.sees(OPENING) || end.before().ends_with(b"] [ 0] ");
        if self.ranks.is_empty() && !starts_report {
            return;
        }
        // A line that was torn after its tags does not show where the prefix ends.
        let mut start = (end.at > outer.len()).then_some(outer.len());
        if self.ranks.is_empty() {
            self.has_prefix = !outer.is_empty();
        } else if !self.has_prefix && tags.iter().any(|tag| self.ranks.tagged(tag).is_some()) {
            // What comes before a known rank's tag is then another rank's unfinished line.
            start = Some(0);
        }
        let found = backtrace_symbols::frame(line);
        let is_message = MESSAGES.iter().any(|start| end.sees(start));
        // Any other text, such as `mpiexec`'s banner, has come between a rank's tag and its frame,
        // or is from a process that has not crashed.
        if found.is_none() && !is_message {
            tags.retain(|tag| self.ranks.tagged(tag).is_some());
        }
        let is_whole = tags.len() == 1 && numbers.len() == 1;
        let is_repeated = found.as_ref().is_some_and(|found| {
            let text = line.get(outer.len()..found.span.end).unwrap_or_default();
            self.is_repeated(text, &found.frame) && is_whole
        });
        if !is_repeated {
            tags.iter().for_each(|tag| self.ranks.hear_tag(tag));
            numbers.iter().for_each(|number| self.ranks.hear_number(*number));
        }

        if let Some(mut found) = found {
            let rank = if is_repeated {
                self.ranks.tagged(tags[0]).map(|rank| &*rank)
            } else {
                self.ranks.assign(&found.frame)
            };
            let Some(rank) = rank else { return };
            if !is_whole || *tags[0] != *rank.tag {
                found.frame_format = &TORN;
                found.frame.may_be_torn = true;
            }
            let number = Some(Number { value: rank.depth.saturating_sub(1), span: 0..0 });
            let name = Rc::clone(&rank.name);
            let is_known_caller = rank.depth > 1;
            let confused = self.ranks.newly_confused();
            if !confused.is_empty() {
                events.push(Event::Advice(MIXED));
            }
            events.extend([
                Event::Writer { start, name, confused },
                FrameMatch { number, is_known_caller, ..found }.into(),
            ]);
        } else if is_message && let Some(rank) = tags.last().and_then(|tag| self.ranks.tagged(tag))
        {
            rank.owes_frame = false;
            if let Some(signal) = signal {
                let crash = Headline::signal(signal, Reporter::Handler);
                // The other ranks go on printing until `mpiexec` has stopped them and reports this again.
                let crash =
                    Headline { producer: "open-mpi", is_long: true, column: end.at, ..crash };
                let writer =
                    Event::Writer { start, name: Rc::clone(&rank.name), confused: Vec::new() };
                events.extend([writer, fatal::notice_at(end.at, crash)]);
            }
        }
        if events.is_empty() && starts_report && !tags.is_empty() {
            events.push(Event::Note { start });
        }
    }
}

impl OpenMpi {
    /// Whether an earlier pass has added this line, for a function around that of the latest frame.
    /// The same place again is the frame of another rank, which has the same addresses.
    fn is_repeated(&mut self, text: &[u8], frame: &Frame) -> bool {
        let place = frame.symbolized.as_ref().and_then(|logged| logged.location.clone());
        let is_repeated = text == self.latest.0 && place != self.latest.1;
        if !is_repeated {
            self.latest = (text.to_vec(), place);
        }
        is_repeated
    }
}

/// The tags and frame numbers that stand before a line's frame or message, from however many ranks.
struct LineHead<'a> {
    /// What a test runner or the like has put before them.
    outer: &'a [u8],
    tags: Vec<&'a [u8]>,
    numbers: Vec<u32>,
    end: Cursor<'a>,
}

impl<'a> LineHead<'a> {
    fn of(line: &'a [u8]) -> Self {
        let starts_part = |it: &Cursor<'_>| tag(*it).is_some() || number(*it).is_some();
        let end = Cursor::at_each(line, "[").find(starts_part).unwrap_or(Cursor::new(line, 0));
        let mut head = Self { outer: end.before(), tags: Vec::new(), numbers: Vec::new(), end };
        loop {
            if let Some(next) = tag(head.end) {
                head.tags.push(line[head.end.at..next.at].trim_ascii_end());
                head.end = next;
            } else if let Some((number, next)) = number(head.end) {
                head.numbers.push(number);
                head.end = next;
            } else {
                return head;
            }
        }
    }
}

/// A cursor after the `[host:pid] ` that is here.
fn tag(mut cursor: Cursor<'_>) -> Option<Cursor<'_>> {
    cursor.expect("[")?;
    let (host, _) = split_number(cursor.take_while(|byte| !b" []".contains(&byte)), ":", 10)?;
    // A time in brackets has colons too.
    if host.contains(&b':') || host.iter().all(u8::is_ascii_digit) {
        return None;
    }
    cursor.expect("]")?;
    (cursor.eat(" ") || cursor.is_at_end()).then_some(cursor)
}

/// The `[ 3] ` that is here, and a cursor after it.
fn number(mut cursor: Cursor<'_>) -> Option<(u32, Cursor<'_>)> {
    let [b'[', b' ' | b'1'..=b'9', b'0'..=b'9', b']', ..] = *cursor.rest() else {
        return None;
    };
    let value = parse(cursor.rest()[1..3].trim_ascii_start(), 10)?;
    cursor.at += "[ 3]".len();
    (cursor.eat(" ") || cursor.is_at_end()).then_some((value.try_into().ok()?, cursor))
}
