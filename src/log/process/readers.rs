//! One process's own copies of the formats, which are shown a line in their order until one makes
//! something of it.

use bstr::ByteSlice;

use super::line::WantedFormats;
use super::{tags, trailing};
use crate::log::parse::cursor::Words;
use crate::log::parse::{
    Event, FOLDED_MARK, FormatSet, FrameMatch, Inlines, JsonReport, LogFormat, TAIL_CALL_MARK,
};
use crate::model::frame::{Frame, FrameState};
use crate::symbols::names::short::is_one_name;
use crate::util::text::base_name;

type Format<'a> = Box<dyn LogFormat + 'a>;

/// Where a frame starts in its line, and its number.
type Beginning = (usize, u32);

/// Every format, as it is before it has read anything.
pub struct Formats<'a> {
    pub all: Vec<Format<'a>>,
    /// Those that have no literals.
    unfiltered: FormatSet,
}

impl<'a> Formats<'a> {
    pub fn new(all: Vec<Format<'a>>) -> Self {
        let bit = |(index, format): (usize, &Format<'_>)| {
            FormatSet::from(format.reads_every_line()) << index
        };
        Self { unfiltered: all.iter().enumerate().map(bit).sum(), all }
    }

    pub fn need_every_line(&self) -> bool {
        self.unfiltered != 0
    }

    pub fn is_asked_for(&self, line: &[u8]) -> bool {
        self.need_every_line() && self.all.iter().any(|format| format.is_asked_for(line))
    }
}

#[derive(Clone)]
struct Reader<'a> {
    /// The format's place in the list.
    index: usize,
    format: Format<'a>,
    /// The lines that it has seen since its last event.
    quiet: u64,
}

/// What a line means to a process, and what the process would remember of it.
#[derive(Default)]
pub struct Reading<'a> {
    pub events: Vec<Event>,
    /// The place of the format that has made something of the line.
    taker: Option<usize>,
    changed: Vec<Reader<'a>>,
    next_frame: Option<(usize, Beginning)>,
}

impl Reading<'_> {
    pub fn clear(&mut self) {
        self.events.clear();
        self.changed.clear();
        (self.taker, self.next_frame) = (None, None);
    }

    pub fn frame(&self) -> Option<&FrameMatch> {
        self.events.iter().find_map(|event| match event {
            Event::Frame(found) => Some(&**found),
            _ => None,
        })
    }

    /// Where the line's prefix ends, if the formats can tell.
    pub fn start(&self) -> Option<usize> {
        if let Some(writer) = self.events.iter().find(|it| matches!(it, Event::Writer { .. })) {
            return writer.start();
        }
        let is_taken = self.taker.is_some();
        let telling = self.events.iter().filter(|event| !(is_taken && event.is_remark()));
        telling.filter_map(Event::start).min()
    }

    /// Whether anything has to be kept for the line's process.
    pub fn is_noticed(&self) -> bool {
        self.events.iter().any(|event| !matches!(event, Event::Test(_) | Event::Advice(_)))
    }

    /// Whether it has nothing that ordinary text could not have, such as a frame with its number.
    pub fn may_be_text(&self) -> bool {
        self.is_unsure() && self.frame().is_none_or(|found| found.number.is_none())
    }

    /// Whether the line may as well be in a format that is not known.
    pub fn is_unsure(&self) -> bool {
        self.events.iter().all(|event| event.is_remark() || event.is_doubtful())
    }
}

#[derive(Clone, Default)]
pub struct Readers<'a> {
    /// Only the formats that have read something have a copy here.
    readers: Vec<Reader<'a>>,
    /// Those that want every line for now.
    expecting: FormatSet,
    /// If the last line was a numbered frame: its format, and how the next frame would begin.
    next_frame: Option<(usize, Beginning)>,
}

impl<'a> Readers<'a> {
    /// Whether a line without any literal could mean something now.
    pub fn expects_more(&self) -> bool {
        self.expecting != 0 || self.next_frame.is_some()
    }

    pub fn parses_json(&self, formats: &Formats<'a>, line: &[u8]) -> Option<JsonReport> {
        let own = self.readers.iter().map(|reader| &reader.format);
        own.chain(&formats.all).find_map(|format| format.parses_json(line))
    }

    /// Whether `reading` is that of a format which had read something before.
    pub fn was_awaiting(&self, reading: &Reading<'_>) -> bool {
        let has_spoken =
            |index| reading.changed.iter().any(|it| it.index == index && it.quiet == 0);
        self.readers.iter().any(|reader| has_spoken(reader.index))
    }

    /// Reads `line` on copies of the formats, so nothing changes until `reading` is committed.
    pub fn read(
        &self,
        formats: &Formats<'a>,
        line: &[u8],
        candidates: WantedFormats<'_>,
        reading: &mut Reading<'a>,
    ) {
        reading.clear();
        if !self.expects_more() && candidates() | formats.unfiltered == 0 {
            return;
        }
        let line = tags::set_apart(line);
        let mut text = line.trim_ascii_end();
        let mut has_mark =
            |mark: &str| text.strip_suffix(mark.as_bytes()).map(|rest| text = rest).is_some();
        let (tail_call, folded) = (has_mark(TAIL_CALL_MARK), has_mark(FOLDED_MARK));
        if self.read_next_frame(formats, text, reading).is_none() {
            let wanted = candidates() | self.expecting | formats.unfiltered;

            self.read_in_turn(formats, text, wanted, reading);
            self.read_before_foreign_text(formats, text, wanted, reading);
        }
        if let [Event::Frame(found)] = &reading.events[..] {
            let next = |(start, number): Beginning| Some((start, number.checked_add(1)?));
            reading.next_frame = reading.taker.zip(beginning(found).and_then(next));
        }
        for event in &mut reading.events {
            let Event::Frame(found) = event else { continue };
            if has_foreign_text(found, text) {
                (found.has_foreign_text, found.frame.symbol) = (true, None);
            }
            found.frame.may_be_torn |= ends_in_words(&found.frame);
            // Only this program writes those marks, so such a frame has been symbolized.
            if tail_call || folded {
                found.frame.state = FrameState::Symbolized;
                let logged = found.frame.symbolized.get_or_insert_default();
                (logged.tail_call, logged.folded) = (tail_call, folded);
            }
        }
    }

    pub fn commit(&mut self, reading: &mut Reading<'a>) {
        self.next_frame = reading.next_frame;
        for mut reader in reading.changed.drain(..) {
            let is_overdue =
                reader.format.expects_more() && reader.quiet >= reader.format.patience();
            let is_kept = !is_overdue || reader.format.outlasts_report();
            self.remove(reader.index);
            if is_kept {
                self.add(reader);
            }
        }
    }

    /// Takes over what `other` has read, in place of what the same formats have read here.
    pub fn absorb(&mut self, other: Self) {
        for reader in other.readers {
            self.remove(reader.index);
            self.add(reader);
        }
    }

    /// Stops waiting for the rest of any report.
    pub fn give_up(&mut self) {
        self.readers.retain_mut(|it| !it.format.expects_more() || it.format.outlasts_report());
        (self.expecting, self.next_frame) = (0, None);
    }

    fn add(&mut self, reader: Reader<'a>) {
        self.expecting |= FormatSet::from(reader.format.expects_more()) << reader.index;
        self.readers.push(reader);
    }

    fn remove(&mut self, index: usize) {
        self.readers.retain(|reader| reader.index != index);
        self.expecting &= !(1 << index);
    }

    fn own(&self, index: usize) -> Option<&Reader<'a>> {
        self.readers.iter().find(|reader| reader.index == index)
    }

    fn read_next_frame(
        &self,
        formats: &Formats<'a>,
        text: &[u8],
        reading: &mut Reading<'a>,
    ) -> Option<()> {
        let (index, expected) = self.next_frame?;
        // A format that comes earlier and is in the midst of a report keeps its turn.
        if ((self.expecting | formats.unfiltered).trailing_zeros() as usize) < index {
            return None;
        }
        let found = formats.all[index].read_next_frame(text);
        reading.events.push(found.filter(|found| beginning(found) == Some(expected))?.into());
        reading.taker = Some(index);
        Some(())
    }

    fn read_in_turn(
        &self,
        formats: &Formats<'a>,
        text: &[u8],
        wanted: FormatSet,
        reading: &mut Reading<'a>,
    ) {
        let mut remarks = Vec::new();
        for index in members(wanted).take_while(|&index| index < formats.all.len()) {
            let own = self.own(index);
            let mut format = own.map_or(&formats.all[index], |own| &own.format).clone();
            format.read(text, &mut reading.events);
            if !reading.events.is_empty() {
                reading.changed.push(Reader { index, format, quiet: 0 });
            } else if let Some(own) = own {
                reading.changed.push(Reader { index, format, quiet: own.quiet + 1 });
            }
            // A remark leaves the line to the next format, which starts with no events.
            if !reading.events.iter().all(Event::is_remark) {
                reading.taker = Some(index);
                break;
            }
            if !reading.events.is_empty() {
                remarks.append(&mut reading.events);
            }
        }
        reading.events.extend(remarks);
    }

    /// Reads the line again without its end, in case it is a frame and then other text. The events
    /// of the whole line are replaced if it is.
    fn read_before_foreign_text(
        &self,
        formats: &Formats<'a>,
        text: &[u8],
        wanted: FormatSet,
        reading: &mut Reading<'a>,
    ) -> Option<()> {
        // A format whose frames may end in a name takes the module and all the rest for that name.
        // A frame that has a module or a source file has been read to its end.
        let name = match reading.events.last() {
            Some(Event::Frame(found)) if found.frame.module.is_none() => {
                let logged = found.frame.symbolized.as_ref();
                Some(logged.filter(|it| it.location.is_none())?.function()?)
            }
            None => None,
            _ => return None,
        };
        let mut heads = trailing::heads(text).peekable();
        heads.peek()?;
        // The strings of a JSON report are not frames of their own.
        if name.is_some_and(is_one_name) || self.parses_json(formats, text).is_some() {
            return None;
        }
        // A pattern says for itself what may follow a frame.
        let heads = heads.filter(|head| !formats.is_asked_for(head));
        let indices = || members(wanted).take_while(|&index| index < formats.all.len());
        let mut trials = heads.flat_map(|head| indices().map(move |index| (head, index)));
        let (index, format, events) = trials.find_map(|(head, index)| {
            let mut format = self.own(index).map_or(&formats.all[index], |own| &own.format).clone();
            let mut events = Vec::new();
            format.read(head, &mut events);
            let Event::Frame(found) = events.last_mut()? else { return None };
            found.has_foreign_text = true;
            (!found.frame.doubtful && found.frame.logged_name().is_none_or(is_one_name))
                .then_some((index, format, events))
        })?;
        reading.changed.retain(|reader| reader.index != index);
        reading.changed.push(Reader { index, format, quiet: 0 });
        (reading.events, reading.taker) = (events, Some(index));
        Some(())
    }
}

/// The places of the formats in `set`, in their order.
fn members(mut set: FormatSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        index
    })
}

/// A format takes whatever stands in a name's place for the name.
fn has_foreign_text(found: &FrameMatch, line: &[u8]) -> bool {
    let name = found.frame.logged_name();
    let is_replaced = |name: &&str| {
        !found.span.is_empty()
            && found.frame_format.inlines != Inlines::AllAtOnce
            && !line[..found.span.start].contains_str(name)
            && !line[found.span.end..].contains_str(name)
    };
    found.frame.is_raw() && name.filter(is_replaced).is_some_and(|name| !is_one_name(name))
}

/// Whether the name or the module that a frame ends in reads more like a message.
fn ends_in_words(frame: &Frame) -> bool {
    let name =
        frame.symbolized.as_ref().filter(|it| it.location.is_none()).and_then(|it| it.function());
    let file = frame.module.as_ref().map_or(&[][..], |module| base_name(&module.path));
    name.is_some_and(|name| !is_one_name(name))
        || file.around_last(" ").is_some_and(|(_, last_word)| !last_word.contains(&b'.'))
}

fn beginning(found: &FrameMatch) -> Option<Beginning> {
    Some((found.start, found.number.as_ref()?.value))
}
