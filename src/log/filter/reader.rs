//! Shows a line to the formats, in their order, until one makes something of it.

use super::prefilter::FormatSet;
use super::trailing;
use crate::log::parse::search::Search;
use crate::log::parse::{
    Event, FOLDED_MARK, FrameMatch, Inlines, JsonReport, LogFormat, TAIL_CALL_MARK,
};
use crate::model::frame::FrameState;
use crate::symbols::names::short::is_one_name;

pub struct Reader<'a> {
    formats: Vec<Box<dyn LogFormat + 'a>>,
    /// The formats that want every line for now.
    expecting: FormatSet,
    /// If the last line was a numbered frame: its format, and how the next frame would begin.
    next_frame: Option<(usize, Beginning)>,
}

/// Where a frame starts in its line, and its number.
type Beginning = (usize, u32);

impl<'a> Reader<'a> {
    pub fn new(formats: Vec<Box<dyn LogFormat + 'a>>) -> Self {
        let expecting =
            formats.iter().rev().fold(0, |set, it| set << 1 | FormatSet::from(it.expects_more()));
        Self { formats, expecting, next_frame: None }
    }

    pub fn formats(&self) -> &[Box<dyn LogFormat + 'a>] {
        &self.formats
    }

    /// Whether a line without any literal could mean something now.
    pub fn expects_more(&self) -> bool {
        self.expecting != 0 || self.next_frame.is_some()
    }

    pub fn is_asked_for(&self, line: &[u8]) -> bool {
        self.formats.iter().any(|format| format.is_asked_for(line))
    }

    pub fn parses_json(&self, line: &[u8]) -> Option<JsonReport> {
        self.formats.iter().find_map(|format| format.parses_json(line))
    }

    /// `line` has no colour codes. `candidates` gives the formats that have a literal in it.
    pub fn read(
        &mut self,
        line: &[u8],
        candidates: impl FnOnce() -> FormatSet,
        events: &mut Vec<Event>,
    ) {
        let mut text = line.trim_ascii_end();
        let mut has_mark =
            |mark: &str| text.strip_suffix(mark.as_bytes()).map(|rest| text = rest).is_some();
        let (tail_call, folded) = (has_mark(TAIL_CALL_MARK), has_mark(FOLDED_MARK));
        let format = self.read_next_frame(text, events).or_else(|| {
            let candidates = candidates();
            let format = self.read_in_turn(text, candidates, events);
            self.read_before_foreign_text(text, candidates, events).or(format)
        });
        self.next_frame = match &events[..] {
            [Event::Frame(found)] => {
                let next = |(start, number): Beginning| Some((start, number.checked_add(1)?));
                format.zip(beginning(found).and_then(next))
            }
            _ => None,
        };
        for event in events.iter_mut() {
            if let Event::Frame(found) = event
                && has_foreign_text(found, text)
            {
                (found.has_foreign_text, found.frame.symbol) = (true, None);
            }
        }
        // Only this program writes those marks, so such a frame has been symbolized.
        for event in events.iter_mut().filter(|_| tail_call || folded) {
            if let Event::Frame(found) = event {
                found.frame.state = FrameState::Symbolized;
                let logged = found.frame.symbolized.get_or_insert_default();
                (logged.tail_call, logged.folded) = (tail_call, folded);
            }
        }
    }

    fn read_next_frame(&self, text: &[u8], events: &mut Vec<Event>) -> Option<usize> {
        // A format that comes earlier and is in the midst of a report keeps its turn.
        let has_turn =
            |&(format, _): &(usize, _)| self.expecting.trailing_zeros() as usize >= format;
        let (format, expected) = self.next_frame.filter(has_turn)?;
        let found = self.formats[format].read_next_frame(text);
        events.push(found.filter(|found| beginning(found) == Some(expected))?.into());
        Some(format)
    }

    fn read_in_turn(
        &mut self,
        text: &[u8],
        candidates: FormatSet,
        events: &mut Vec<Event>,
    ) -> Option<usize> {
        let (mut rest, mut remarks) = (candidates | self.expecting, Vec::new());
        let mut taker = None;
        while rest != 0 && taker.is_none() {
            let index = rest.trailing_zeros() as usize;
            let (Some(format), bit) = (self.formats.get_mut(index), 1 << index) else { break };
            format.read(text, events);
            self.note_expectation(index);
            // A remark leaves the line to the next format, which starts with no events.
            if events.iter().all(Event::is_remark) {
                remarks.append(events);
            }
            taker = (!events.is_empty()).then_some(index);
            rest &= !bit;
        }
        events.append(&mut remarks);
        taker
    }

    /// Reads the line again without its end, in case it is a frame and then other text. `events`
    /// are those of the whole line, and are replaced if it is.
    fn read_before_foreign_text(
        &mut self,
        text: &[u8],
        candidates: FormatSet,
        events: &mut Vec<Event>,
    ) -> Option<usize> {
        let wanted = candidates | self.expecting;
        // A format whose frames may end in a name takes the module and all the rest for that name.
        // A frame that has a module or a source file has been read to its end.
        let name = match events.last() {
            Some(Event::Frame(found)) if found.frame.module.is_none() => {
                let logged = found.frame.symbolized.as_ref();
                Some(logged.filter(|it| it.location.is_none())?.function()?)
            }
            None if wanted != 0 => None,
            _ => return None,
        };
        let mut heads = trailing::heads(text).peekable();
        heads.peek()?;
        // The strings of a JSON report are not frames of their own.
        if name.is_some_and(is_one_name) || self.parses_json(text).is_some() {
            return None;
        }
        // A pattern says for itself what may follow a frame.
        let heads = heads.filter(|head| !self.is_asked_for(head));
        let formats = (0..self.formats.len()).filter(|index| wanted >> index & 1 != 0);
        let mut trials = heads.flat_map(|head| formats.clone().map(move |index| (head, index)));
        let (index, format, own) = trials.find_map(|(head, index)| {
            // A trial that fails must leave no mark on what the format remembers.
            let (mut format, mut own) = (dyn_clone::clone_box(&*self.formats[index]), Vec::new());
            format.read(head, &mut own);
            let Event::Frame(found) = own.last_mut()? else { return None };
            found.has_foreign_text = true;
            (!found.frame.doubtful && found.frame.logged_name().is_none_or(is_one_name))
                .then_some((index, format, own))
        })?;
        (self.formats[index], *events) = (format, own);
        self.note_expectation(index);
        Some(index)
    }

    fn note_expectation(&mut self, index: usize) {
        let expects = FormatSet::from(self.formats[index].expects_more());
        self.expecting = self.expecting & !(1 << index) | expects << index;
    }
}

/// A format takes whatever stands in a name's place for the name.
fn has_foreign_text(found: &FrameMatch, line: &[u8]) -> bool {
    let name = found.frame.logged_name();
    let is_replaced = |name: &&str| {
        !found.span.is_empty()
            && found.frame_format.inlines != Inlines::AllAtOnce
            && !line[..found.span.start].holds(name)
            && !line[found.span.end..].holds(name)
    };
    found.frame.is_raw() && name.filter(is_replaced).is_some_and(|name| !is_one_name(name))
}

fn beginning(found: &FrameMatch) -> Option<Beginning> {
    Some((found.start, found.number.as_ref()?.value))
}
